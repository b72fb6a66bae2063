// Train blocks, and the kernels of one step.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_TRAINING_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_TRAINING_H

#include "Elaborate/Assemble/Optimizers.h"
#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct TrainingPeers {
  class Converter &converter;
  class Expressions &expressions;
  class Fields &fields;
  class Inliner &inliner;
  class Interfaces &interfaces;
  class KernelBuilder &kernelBuilder;
  class Modules &modules;
  class Optimizers &optimization;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
  class Updates &updater;
};

class Training : Part<TrainingPeers> {
public:
  using Part::Part;

  void prepareTraining(Closure function);
  void createGradients();
  std::pair<Value, Value> lossAndError(const Value &result);
  std::vector<phase::KernelOp> emitUpdates(const TrainBlock *training);
  void emitStep(const Entry &entry, Closure function, const Value &feed,
                const TrainBlock &training);

  std::vector<TrainBlock> trainings;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_TRAINING_H
