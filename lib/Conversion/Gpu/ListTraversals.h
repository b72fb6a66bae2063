// A loop along a list of indices, which all of a warp's items are likely to
// share.

#ifndef PHASEC_CONVERSION_GPU_LISTTRAVERSALS_H
#define PHASEC_CONVERSION_GPU_LISTTRAVERSALS_H

#include "../IrBuilder.h"

#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace phasec::conversion {

struct ListTraversal {
  /// A traversal's reads take at most `room` words.
  static std::optional<ListTraversal> match(Operation *loop, int64_t room);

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

  /// While it is emitted: whether the warp's items agree on the inputs, this
  /// warp's shared memory, and the slot that holds this iteration's reads.
  Value together, memory, slot;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_LISTTRAVERSALS_H
