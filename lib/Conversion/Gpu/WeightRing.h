// Streams weights through shared memory by bulk copies, with no block barrier.

#ifndef PHASEC_CONVERSION_GPU_WEIGHTRING_H
#define PHASEC_CONVERSION_GPU_WEIGHTRING_H

#include "Warp.h"

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// Each warp copies its share into each slot. A slot has a signal for when it
/// is full, and one for when all warps have left it. So the warps may drift
/// apart, and some use the tensor cores while others do not.
///
/// All slots but one are filled first, and then one after each `advance`.
class WeightRing {
public:
  /// For the signals of the deepest ring.
  static constexpr int64_t sharedBytes = 128;

  /// Whether all of a block's warps run the kernel's own products in the order
  /// of its ops, on a machine with bulk copies.
  static bool suits(tile::KernelOp kernel);

  /// Has a block barrier.
  WeightRing(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
             Value signals, Value slots, int64_t slotBytes);

  /// Leaves the current slot, and waits for the next.
  void advance();
  Value current();

  /// Bytes from global memory, for an offset in the slot.
  struct Piece {
    Value from, offset, bytes;
  };
  /// Starts to copy this warp's pieces of the next slot. Emits no branch.
  void fill(ArrayRef<Piece> pieces);
  /// Before the block ends.
  void drain();

  /// The warp's index, in a form that ptxas knows to be the same in all lanes.
  Value own;

private:
  enum class Signal : uint8_t { Full, Empty };

  Value signalOf(Signal which, Value slot);
  Value addressOf(Value slot);
  Value slotOf(Value turn);
  /// Moves a variable on to the next slot, waits for that one's signal, and
  /// gives the slot.
  Value awaitNext(Signal which, Value turn);

  IrBuilder &code;
  int64_t depth;
  Value signals, slots;
  int64_t slotBytes;
  /// Variables: twice the slot that was filled last, and twice the one in use,
  /// each plus the lowest bit of its signal's phase.
  Value filled, used;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WEIGHTRING_H
