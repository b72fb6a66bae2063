// Streams weights through shared memory by bulk copies, with no block barrier.

#include "WeightRing.h"

#include "phasec/Analysis/BlockSums.h"
#include "phasec/Dialect/Simt/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

bool WeightRing::suits(tile::KernelOp kernel) {
  // A sum over the block takes all the shared memory that is left.
  auto interferes = [](Operation *op) {
    return analysis::isSharedGradient(op) ? WalkResult::interrupt()
                                          : WalkResult::advance();
  };
  return kernel.getScheduleAttr().getWarpgroups() &&
         !kernel.walk(interferes).wasInterrupted();
}

WeightRing::WeightRing(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
                       Value signals, Value slots, int64_t slotBytes)
    : own(warp.shuffle(ShuffleKind::Index, warp.index, code.i32(0))),
      code(code), depth(schedule.getDepth()), signals(signals), slots(slots),
      slotBytes(slotBytes), filled(code.variable(code.i32(2 * depth - 1))),
      used(code.variable(code.i32(2 * depth - 1))) {
  code.ifThen(code.less(warp.thread, depth), [&] {
    for (Signal which : {Signal::Full, Signal::Empty})
      code.create<simt::InitSignalOp>(signalOf(which, warp.thread),
                                      schedule.getWarps());
    warp.publish();
  });
  warp.synchronizeBlock();
  // The warps begin as if in the last slot.
  for (int64_t slot = 0; slot < depth - 1; ++slot)
    code.create<simt::ArriveOp>(signalOf(Signal::Empty, code.i32(slot)),
                                code.i32(0));
}

Value WeightRing::signalOf(Signal which, Value slot) {
  return code.advance(signals, code.builder.getI64Type(),
                      code.add(code.mul(slot, 2), llvm::to_underlying(which)));
}

Value WeightRing::addressOf(Value slot) {
  return code.advance(slots, code.builder.getI8Type(),
                      code.mul(slot, slotBytes));
}

Value WeightRing::slotOf(Value turn) {
  return code.div(code.load(code.builder.getI32Type(), turn), 2);
}

Value WeightRing::awaitNext(Signal which, Value turn) {
  int64_t last = 2 * depth - 2;
  Value before = code.load(code.builder.getI32Type(), turn);
  Value now = code.select(code.less(before, last), code.add(before, 2),
                          code.sub(code.i32(last + 1), before));
  code.store(now, turn);
  code.create<simt::AwaitSignalOp>(signalOf(which, code.div(now, 2)),
                                   code.rem(now, 2));
  return code.div(now, 2);
}

void WeightRing::advance() {
  code.create<simt::ArriveOp>(signalOf(Signal::Empty, slotOf(used)),
                              code.i32(0));
  awaitNext(Signal::Full, used);
}

Value WeightRing::current() { return addressOf(slotOf(used)); }

void WeightRing::fill(ArrayRef<Piece> pieces) {
  Value slot = awaitNext(Signal::Empty, filled);
  Value full = signalOf(Signal::Full, slot), total = code.i32(0);
  for (const Piece &piece : pieces)
    total = code.add(total, piece.bytes);
  code.create<simt::ArriveOp>(full, total);
  for (const Piece &piece : pieces)
    code.create<simt::LoadBulkOp>(
        code.advance(addressOf(slot), code.builder.getI8Type(), piece.offset),
        piece.from, piece.bytes, full);
}

void WeightRing::drain() {
  for (int64_t each = 1; each < depth; ++each)
    awaitNext(Signal::Full, used);
}
