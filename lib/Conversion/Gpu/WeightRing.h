// Streams weights through shared memory by bulk copies, with no block barrier.

#ifndef PHASEC_CONVERSION_GPU_WEIGHTRING_H
#define PHASEC_CONVERSION_GPU_WEIGHTRING_H

#include "Warp.h"

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// The block gets further warps, the *copiers*, which fill the slots in turn.
/// A slot has a signal for when it is full, and one for when all workers have
/// left it. So the workers may drift apart, and some use the tensor cores while
/// others do not.
class WeightRing {
public:
  /// Registers pass between whole groups of warps.
  static constexpr int64_t copiers = 4;

  /// Whether the machine has bulk copies, and the registers for copiers.
  static bool suits(tile::ScheduleAttr schedule, const TargetInfo &machine);

  /// Parts the block, and goes on as a worker. Each of the `signals` has room
  /// for eight.
  WeightRing(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
             std::array<Value, 2> signals);

  /// Waits for the next slot to be full.
  void advance();
  Value currentSlot();
  /// Leaves that slot to the copiers.
  void release();

  /// Emits all that the copiers do.
  void emitCopiers(function_ref<void()> body);
  /// Waits for the next slot to be empty, and gives it. This copier must then
  /// `copy` so many bytes to it.
  Value claimSlot(Value bytes);
  void copy(Value to, Value from, Value bytes);

  /// A copier's number, in a form that ptxas knows to be the same in all lanes.
  Value own;

private:
  enum class Signal : uint8_t { Full, Empty };

  Value signalOf(Signal which, Value slot);
  /// Moves on to the next slot, and waits for that one's signal.
  void awaitNext(Signal which);

  IrBuilder &code;
  int64_t depth;
  std::array<Value, 2> signals;
  /// A variable: twice the thread's slot, plus the lowest bit of the phase that
  /// it awaited there.
  Value turn;
  /// Where the copiers' code goes.
  Block *copying = nullptr;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WEIGHTRING_H
