// Streams weights through shared memory by bulk copies, with no block barrier.

#ifndef PHASEC_CONVERSION_GPU_WEIGHTRING_H
#define PHASEC_CONVERSION_GPU_WEIGHTRING_H

#include "Warp.h"

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// A slot has a signal for when it is full, and one for when all workers have
/// left it. So the workers may drift apart, and some use the tensor cores while
/// others do not.
///
/// The slots are filled in turn, by the block's copiers if it has any, and else
/// by the workers. Each of those *fillers* copies its share into each slot.
class WeightRing {
public:
  /// Has a block barrier, and goes on as a worker. Each of the `signals` has
  /// room for eight.
  WeightRing(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
             int64_t copiers, std::array<Value, 2> signals);

  /// Waits for the next slot to be full.
  void advance();
  Value currentSlot() { return slotOf(used); }
  /// Leaves that slot to be filled again.
  void release();

  /// Emits all that the copiers do.
  void emitCopiers(function_ref<void()> body);
  /// Waits for the next slot to be empty, and gives it. This filler must then
  /// `copy` so many bytes to it. Neither emits a branch.
  Value claimSlot(Value bytes);
  void copy(Value to, Value from, Value bytes);

  const int64_t fillers;
  /// A filler's number, in a form that ptxas knows to be the same in all lanes.
  Value own;

private:
  enum class Signal : uint8_t { Full, Empty };

  Value signalOf(Signal which, Value slot);
  Value slotOf(Value turn);
  /// Moves a variable on to the next slot, and waits for that one's signal.
  void awaitNext(Signal which, Value turn);

  IrBuilder &code;
  int64_t depth;
  std::array<Value, 2> signals;
  /// Variables: twice the slot that was filled last, and twice the one in use,
  /// each plus the lowest bit of the phase that was awaited there.
  Value filled, used;
  /// Where the copiers' code goes.
  Block *copying = nullptr;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WEIGHTRING_H
