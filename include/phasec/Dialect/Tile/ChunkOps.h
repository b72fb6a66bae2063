// The ops on arrays in fragments, and those of a block-tiled kernel.

#ifndef PHASEC_DIALECT_TILE_CHUNKOPS_H
#define PHASEC_DIALECT_TILE_CHUNKOPS_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::tile {

/// A chunk's width is a multiple of this, which is one step of a product.
inline constexpr int64_t narrowestChunk = 16;

/// A shorter array stays whole, unless it is a product's input or result.
inline constexpr int64_t narrowestTiled = 32;

/// No chunk of a chain is wider. A row of bits has a word for so many columns.
inline constexpr int64_t widestChunk = 128;

/// The powers of two that `tile.pack` leaves above a row's largest element.
inline constexpr int64_t packingRoom = 3;

bool isInFragments(mlir::Type type);
bool isChunk(mlir::Type type);
mlir::RankedTensorType fragmentsType(int64_t size, mlir::Type element);

/// Whether this is `f16` or `bf16`, or an array of them.
bool isHalf(mlir::Type type);

/// Whether its input fits as it is and needs no room, so that the unit is 1 or
/// 0.
inline bool onlyTestsForZeros(NarrowOp op) {
  return op.getFits() && op.getTop() == highestTop;
}

/// Whether a table's or a sink's rows are stored as bits.
bool holdsBits(mlir::Value handle);

/// Whether its rows are of the buffer's halves, padded to a multiple of 8.
bool hasRowsFor(mlir::Value handle, BufferType buffer);

/// Whether this stores, writes or sums a chunk. It takes null too.
bool takesWholeChunk(mlir::Operation *op);
mlir::Value chunkTakenBy(mlir::Operation *op);
bool writesBits(mlir::Operation *op);

/// Of a loop over chunks.
int64_t tripsOf(mlir::scf::ForOp loop);
/// Whether it is in its last iteration, or with `isLast` false, is not.
mlir::Value testEnd(mlir::OpBuilder builder, mlir::scf::ForOp loop,
                    bool isLast);

} // namespace phasec::tile

#define GET_OP_CLASSES
#include "Tile/ChunkOps.h.inc"

#endif // PHASEC_DIALECT_TILE_CHUNKOPS_H
