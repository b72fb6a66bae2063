// Clears a block of what a rewrite has left unused.

#ifndef PHASEC_TRANSFORMS_DEADOPS_H
#define PHASEC_TRANSFORMS_DEADOPS_H

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace phasec::transforms {

inline void eraseDeadOps(mlir::Block &block) {
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (mlir::isOpTriviallyDead(&op))
      op.erase();
}

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_DEADOPS_H
