// Gives each parameter its optimizer.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_OPTIMIZERS_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_OPTIMIZERS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct TrainBlock {
  const ast::Function *function;
  int64_t batch;
  /// The optimizers'.
  std::vector<Update> updates;
  /// One for each parameter that it trains.
  std::vector<const Instance *> optimizers;
  /// Their instances of `training.Clock`.
  std::vector<Value> clocks;
};

struct OptimizersPeers {
  class ArrayOps &arrayOps;
  class Expressions &expressions;
  class Fields &fields;
  class Modules &modules;
  class TensorOps &tensorOps;
};

class Optimizers : Part<OptimizersPeers> {
public:
  using Part::Part;

  Tensor &gradientOf(Tensor &parameter);
  void instantiateOptimizers(TrainBlock &training, bool isFirst);

private:
  /// Which optimizer of the `with` clause each parameter has.
  llvm::DenseMap<Tensor *, Optimizer>
  assignOptimizers(const ast::Function &function);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_OPTIMIZERS_H
