// Streams weights through shared memory by bulk copies, with no block barrier.

#include "WeightRing.h"

#include "phasec/Dialect/Simt/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

// The phase before a signal's first counts as ended, so all slots begin empty.
WeightRing::WeightRing(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
                       int64_t copiers, std::array<Value, 2> signals)
    : fillers(copiers ? copiers : schedule.getWarps()),
      own(warp.shuffle(ShuffleKind::Index, warp.index, code.i32(0))),
      code(code), depth(schedule.getDepth()), signals(signals),
      filled(code.variable(code.i32(2 * depth - 2))),
      used(code.variable(code.i32(2 * depth - 1))) {
  int64_t workers = schedule.getWarps();
  code.ifThen(code.less(warp.thread, depth), [&] {
    code.create<simt::InitSignalOp>(signalOf(Signal::Full, warp.thread),
                                    fillers);
    code.create<simt::InitSignalOp>(signalOf(Signal::Empty, warp.thread),
                                    workers);
    warp.publish();
  });
  if (!copiers) {
    warp.synchronizeBlock();
    return;
  }
  Value works = code.less(own, workers);
  own = code.add(own, -workers);
  copying = code.newBlock();
  code.exitUnless(works, copying);
  code.create<simt::PartOp>(warpSize * workers, /*copies=*/false);
}

Value WeightRing::signalOf(Signal which, Value slot) {
  return code.advance(signals[llvm::to_underlying(which)],
                      code.builder.getI64Type(), slot);
}

Value WeightRing::slotOf(Value turn) {
  return code.div(code.load(code.builder.getI32Type(), turn), 2);
}

void WeightRing::awaitNext(Signal which, Value turn) {
  int64_t last = 2 * depth - 2;
  Value before = code.load(code.builder.getI32Type(), turn);
  Value now = code.select(code.less(before, last), code.add(before, 2),
                          code.sub(code.i32(last + 1), before));
  code.store(now, turn);
  code.create<simt::AwaitSignalOp>(signalOf(which, code.div(now, 2)),
                                   code.rem(now, 2));
}

void WeightRing::advance() { awaitNext(Signal::Full, used); }

void WeightRing::release() {
  code.create<simt::ArriveOp>(signalOf(Signal::Empty, currentSlot()),
                              code.i32(0));
}

void WeightRing::emitCopiers(function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(code.builder);
  code.resumeAt(copying);
  code.create<simt::PartOp>(warpSize * fillers, /*copies=*/true);
  body();
  code.create<LLVM::ReturnOp>(ValueRange());
}

Value WeightRing::claimSlot(Value bytes) {
  awaitNext(Signal::Empty, filled);
  code.create<simt::ArriveOp>(signalOf(Signal::Full, slotOf(filled)), bytes);
  return slotOf(filled);
}

void WeightRing::copy(Value to, Value from, Value bytes) {
  code.create<simt::LoadBulkOp>(to, from, bytes,
                                signalOf(Signal::Full, slotOf(filled)));
}
