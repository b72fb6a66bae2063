// Finds the loops that are certain to take an index out of its array, or to be
// cut short by their limit.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_OVERRUNS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_OVERRUNS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::frontend {

struct Overrun {
  mlir::Operation *op;
  std::string message;
};

/// Only what follows from constants and from loops of known counts is judged.
/// `whileLoops` are the scans whose count is only a limit.
std::vector<Overrun>
findOverruns(phase::KernelOp kernel,
             const llvm::DenseSet<mlir::Operation *> &whileLoops);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_OVERRUNS_H
