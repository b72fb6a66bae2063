// A loop along a list of indices, which all of a warp's items are likely to
// share.

#ifndef PHASEC_CONVERSION_GPU_LISTTRAVERSALS_H
#define PHASEC_CONVERSION_GPU_LISTTRAVERSALS_H

#include "../IrBuilder.h"

#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace phasec::conversion {

/// The adds of a traversal that the whole warp shares. They are emitted after
/// the loop, into blocks that were left empty for them.
struct Turn {
  struct Gap {
    Block *begin = nullptr, *end = nullptr;
  };
  struct Add {
    Gap gap;
    SmallVector<Value> terms;
    Value active, slot;
    /// Variables with the indices of the entry that this lane fetched.
    SmallVector<Value> indices;
  };
  llvm::MapVector<Operation *, Add> adds;
  /// Before the loop, and before each stretch of half a warp of entries.
  Gap start, stretch;
  /// A variable with the first slot of the last stretch.
  Value firstSlot;
  /// The blocks from before the loop.
  llvm::DenseSet<Block *> outside;
  /// The words that each read gave.
  llvm::MapVector<Operation *, SmallVector<Value>> words;
};

struct ListTraversal {
  /// More shared memory would leave room for too few warps.
  static constexpr int64_t mostWords = 32;

  /// A traversal's reads take at most `room` words.
  static std::optional<ListTraversal> match(Operation *loop,
                                            int64_t room = mostWords);

  /// The reads of the list and of the rows that it names, each with the place
  /// of its first word among all of theirs.
  llvm::MapVector<Operation *, int64_t> reads;
  int64_t words = 0;
  /// The adds to such rows.
  SmallVector<Operation *> adds;
  /// The reads, and the ops that give their indices and the adds', in order.
  llvm::SetVector<Operation *> ops;
  /// What those use from before the loop.
  llvm::SetVector<Value> inputs;

  /// While it is emitted: one less than the lanes in each group that agrees on
  /// the inputs, this warp's shared memory, and the slot that holds this
  /// iteration's reads.
  Value span, memory, slot;
  /// Only if the whole warp is known to agree.
  std::optional<Turn> turn;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_LISTTRAVERSALS_H
