// The writes that a block's warps sum together, on tensor cores.

#ifndef PHASEC_ANALYSIS_BLOCKSUMS_H
#define PHASEC_ANALYSIS_BLOCKSUMS_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::analysis {

/// Whether this adds to the gradient of a matrix that all items share.
bool isSharedGradient(mlir::Operation *op);

/// Whether a block's warps do this write together, on tensor cores: to the
/// gradient of a matrix or of a wide vector that all items share.
bool sumsOverBlock(mlir::Operation *op);

/// Whether there is a product or a weight gradient inside.
bool usesTensorCores(mlir::Operation *op);

/// The shared memory that such a write needs for each item.
int64_t operandBytes(mlir::Operation *op);

/// The source values of a write for which `sumsOverBlock` holds. That of a
/// vector has no columns.
struct BlockSum {
  static BlockSum of(mlir::Operation *op);

  /// Without their units, which are null if they have none.
  mlir::Value rows, columns, rowUnit, columnUnit;
};

/// A value before it was converted from `f16` and reshaped.
mlir::Value withoutWidening(mlir::Value value);

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_BLOCKSUMS_H
