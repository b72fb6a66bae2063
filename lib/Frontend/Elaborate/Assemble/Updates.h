// The kernels that write tensors: initialisers and update blocks.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_UPDATES_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_UPDATES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct UpdatesPeers {
  class Arithmetic &arithmetic;
  class Cursors &cursors;
  class Expressions &expressions;
  class Hazards &hazards;
  class Inliner &inliner;
  class KernelBuilder &kernelBuilder;
  class Modules &modules;
  class Sweeps &sweeps;
  class TensorOps &tensorOps;
};

class Updates : Part<UpdatesPeers> {
public:
  using Part::Part;

  std::optional<phase::KernelOp> emitUpdate(const Update &update,
                                            bool needsCleanStep);
  void emitInitializers();

private:
  std::optional<phase::KernelOp> emitInitializer(Tensor &tensor);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_UPDATES_H
