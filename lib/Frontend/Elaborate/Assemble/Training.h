// Train blocks, and the kernels of one step.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_TRAINING_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_TRAINING_H

#include "Elaborate/Assemble/Optimizers.h"
#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct TrainingPeers {
  class BatchMeans &batchMeans;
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

/// What a train block returns for an item. Each is an f32.
struct ItemScores {
  Value loss;
  Value error = None();
  std::vector<std::pair<StringRef, Value>> metrics;
};

class Training : Part<TrainingPeers> {
public:
  using Part::Part;

  void prepareTraining(Closure function);
  void createGradients();
  ItemScores splitResult(const Value &result);
  std::vector<phase::KernelOp> emitUpdates(const TrainBlock *training,
                                           ArrayRef<Value> metrics = {});
  void emitStep(const Entry &entry, Closure function, const Value &feed,
                const TrainBlock &training);

  std::vector<TrainBlock> trainings;

private:
  Value statesOfMetric(StringRef name);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_TRAINING_H
