// Makes sure that what an update block does follows from no order of its items.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_HAZARDS_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_HAZARDS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct HazardsPeers {
  class KernelBuilder &kernelBuilder;
  class Sweeps &sweeps;
  class TensorOps &tensorOps;
};

class Hazards : Part<HazardsPeers> {
public:
  using Part::Part;

  void checkHazards(phase::KernelOp kernel);

private:
  /// Makes the kernel's reads of a tensor read a copy that a sweep has made.
  void readFromCopy(phase::KernelOp kernel, ArrayRef<mlir::Operation *> reads);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_HAZARDS_H
