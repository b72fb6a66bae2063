// The weight gradients of a launch that only multiplies stored rows.

#ifndef PHASEC_TRANSFORMS_STOREDOUTERS_H
#define PHASEC_TRANSFORMS_STOREDOUTERS_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::transforms {

/// A vector that begins a row in a tensor.
struct StoredRow {
  mlir::Value table, units, index;
  /// Whether its elements that are not finite become zeros.
  bool isGuarded = false;
};

/// The `rows` are the item's own.
struct StoredOuter {
  phase::OuterAddOp op;
  StoredRow rows, columns;
  llvm::SmallVector<phase::ScatterOp> biases;
};

/// Empty if the kernel does anything else.
llvm::SmallVector<StoredOuter> findStoredOuters(tile::KernelOp kernel);

/// The table, if this reads the item's own row of a columnar tensor.
mlir::Value tableOfOwnRow(mlir::Value row, tile::KernelOp kernel);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_STOREDOUTERS_H
