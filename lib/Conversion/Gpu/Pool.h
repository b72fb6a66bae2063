// Emits the ops by which a warp's rays share its lanes.

#ifndef PHASEC_CONVERSION_GPU_POOL_H
#define PHASEC_CONVERSION_GPU_POOL_H

#include "../Array.h"

#include "phasec/Dialect/Tile/PoolOps.h"

namespace phasec::conversion {

class GpuEmitter;

class Pool {
public:
  /// `shared` has `tile::bytesOfSlot` for each item of the block.
  Pool(GpuEmitter &items, Value shared);

  /// False if `op` is not one of those ops.
  bool emit(Operation *op);

private:
  void emitDeal(tile::DealOp op);
  void emitDealOfQueue(tile::DealOp op);
  void emitEnqueue(tile::EnqueueOp op);
  void emitPut(tile::PutOp op);
  void emitGet(tile::GetOp op);
  void emitPool(tile::PoolOp op);

  /// The slot that a put or a get names.
  Value slotOf(Value first, Value turn);
  Value wordOf(Value slot, int64_t word);
  /// Word 0 of an entry is its item's number within the warp.
  Value wordOfEntry(Value position, int64_t word);
  Value backlog();
  /// The words of a value, as they are stored.
  SmallVector<Value> wordsOf(Value source);
  /// Of a ballot, the items that it holds for; and those before this one.
  Value countItems(Value bits);
  Value countEarlier(Value bits);
  /// The value of the item that has this number within the warp.
  Value ofItem(Value value, Value item);

  GpuEmitter &items;
  IrBuilder &code;
  /// This warp's words. Those of one number lie together, one for each slot.
  Value words;
  /// The queue is a ring. These variables count the entries that have come into
  /// it, and that have left it.
  Value entered, left;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_POOL_H
