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
  void emitPut(tile::PutOp op);
  void emitGet(tile::GetOp op);
  void emitPool(tile::PoolOp op);

  /// The slot that a put or a get names.
  Value slotOf(Value first, Value turn);
  Value wordOf(Value slot, int64_t word);
  /// The value of the item that has this number within the warp.
  Value ofItem(Value value, Value item);

  GpuEmitter &items;
  IrBuilder &code;
  /// This warp's words. Those of one number lie together, one for each slot.
  Value words;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_POOL_H
