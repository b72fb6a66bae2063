// The operands of sums over a block's items, and where they lie in shared
// memory.

#ifndef PHASEC_CONVERSION_GPU_OPERANDTILES_H
#define PHASEC_CONVERSION_GPU_OPERANDTILES_H

#include "../IrBuilder.h"

#include "phasec/Analysis/BlockSums.h"

namespace phasec::conversion {

using analysis::BlockSum;
using analysis::operandBytes;
using analysis::sumsOverBlock;
using analysis::usesTensorCores;
using analysis::withoutWidening;

/// How much each of a block's items counts in a sum whose operands have units.
/// The sum is kept in a unit of its own, which only grows, and each item's rows
/// are multiplied by its share of that.
struct Shares {
  /// The factors of the operands' units that differ between items, and the
  /// others.
  SmallVector<Value> own, common;
  /// The product of the first kind. Null if the shares are there already.
  Value weight;
  /// Which of each warp's two places holds the shares.
  int64_t place = 0;
  /// The largest share, and the operands that have room for it.
  double largest = 1;
  bool fitsRows = true, fitsColumns = true;
  /// A variable that is no less than any weight so far.
  Value top;
  /// Whether that has just grown, and then its last value over the new one.
  Value grew, shrinkage;
};

/// A vector of each of the block's items, in blocks of sixteen `f16`. Each tile
/// of eight is there for all items before the next. With no blocks, it is all
/// ones.
struct OperandTile {
  int64_t blocks = 0;
  /// The first blocks are in a slot of the pipeline buffer, and the rest at
  /// `offset`.
  int64_t copied = 0;
  Value slot;
  int64_t offset = 0;
};

/// The first blocks of the item's row in a table.
struct StoredBlocks {
  Value table;
  int64_t count = 0;
};

/// One slot is summed while the others are on their way.
struct PipelineBuffer {
  struct Part {
    Operation *op;
    StoredBlocks rows, columns;
  };

  /// In the order of their use. Empty if the kernel has no pipeline buffer.
  SmallVector<Part> parts;
  int64_t start = 0, slotBytes = 0, slots = 0;
  /// A variable with the slot that was used last.
  Value current;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_OPERANDTILES_H
