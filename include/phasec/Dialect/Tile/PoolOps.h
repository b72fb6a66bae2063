// The ops by which a warp's rays share its lanes.

#ifndef PHASEC_DIALECT_TILE_POOLOPS_H
#define PHASEC_DIALECT_TILE_POOLOPS_H

#include "phasec/Dialect/Tile/Ops.h"

#define GET_OP_CLASSES
#include "Tile/PoolOps.h.inc"

namespace phasec::tile {

/// The shared memory that a kernel's slots take for each item.
int64_t bytesOfSlot(KernelOp kernel);

/// The op whose block runs `op` once: its parent, or the parent of its pool.
mlir::Operation *scopeOf(mlir::Operation *op);

} // namespace phasec::tile

#endif // PHASEC_DIALECT_TILE_POOLOPS_H
