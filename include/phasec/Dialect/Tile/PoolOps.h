// The ops by which a warp's rays share its lanes.

#ifndef PHASEC_DIALECT_TILE_POOLOPS_H
#define PHASEC_DIALECT_TILE_POOLOPS_H

#include "phasec/Dialect/Tile/Ops.h"

#define GET_OP_CLASSES
#include "Tile/PoolOps.h.inc"

namespace phasec::tile {

/// The most words of a slot that is dealt within `scope`.
int64_t wordsOfSlot(mlir::Operation *scope);

/// The most words of values that are enqueued within `scope`, if any are.
std::optional<int64_t> wordsOfEntry(mlir::Operation *scope);

/// The shared memory that the slots and the queue take for each item.
int64_t bytesOfSlot(mlir::Operation *scope);

/// The op whose block runs `op` once: its parent, or the parent of its pool.
mlir::Operation *scopeOf(mlir::Operation *op);

} // namespace phasec::tile

#endif // PHASEC_DIALECT_TILE_POOLOPS_H
