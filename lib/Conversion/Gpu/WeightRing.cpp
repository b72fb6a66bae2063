// Streams weights through shared memory by bulk copies, with no block barrier.

#include "WeightRing.h"

#include "phasec/Dialect/Simt/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

bool WeightRing::suits(tile::ScheduleAttr schedule, const TargetInfo &machine) {
  int64_t warps = schedule.getWarps(), blocks = schedule.getBlocks();
  int64_t alone = std::min(machine.shareOfRegisters(warps * blocks),
                           machine.registersPerThread);
  return schedule.getWarpgroups() && schedule.getPasses() == 1 &&
         8 * machine.registersBesideCopiers(warps, copiers, blocks) >=
             7 * alone;
}

WeightRing::WeightRing(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
                       std::array<Value, 2> signals)
    : code(code), depth(schedule.getDepth()), signals(signals),
      turn(code.variable(code.i32(2 * depth - 1))) {
  int64_t workers = schedule.getWarps();
  code.ifThen(code.less(warp.thread, depth), [&] {
    code.create<simt::InitSignalOp>(signalOf(Signal::Full, warp.thread),
                                    copiers);
    code.create<simt::InitSignalOp>(signalOf(Signal::Empty, warp.thread),
                                    workers);
    warp.publish();
  });
  Value index = warp.shuffle(ShuffleKind::Index, warp.index, code.i32(0));
  own = code.add(index, -workers);
  copying = code.newBlock();
  code.exitUnless(code.less(index, workers), copying);
  code.create<simt::PartOp>(warpSize * workers, /*copies=*/false);
}

Value WeightRing::signalOf(Signal which, Value slot) {
  return code.advance(signals[llvm::to_underlying(which)],
                      code.builder.getI64Type(), slot);
}

Value WeightRing::currentSlot() {
  return code.div(code.load(code.builder.getI32Type(), turn), 2);
}

void WeightRing::awaitNext(Signal which) {
  int64_t last = 2 * depth - 2;
  Value before = code.load(code.builder.getI32Type(), turn);
  Value now = code.select(code.less(before, last), code.add(before, 2),
                          code.sub(code.i32(last + 1), before));
  code.store(now, turn);
  code.create<simt::AwaitSignalOp>(signalOf(which, code.div(now, 2)),
                                   code.rem(now, 2));
}

void WeightRing::advance() { awaitNext(Signal::Full); }

void WeightRing::release() {
  code.create<simt::ArriveOp>(signalOf(Signal::Empty, currentSlot()),
                              code.i32(0));
}

void WeightRing::emitCopiers(function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(code.builder);
  code.resumeAt(copying);
  code.create<simt::PartOp>(warpSize * copiers, /*copies=*/true);
  // The phase before a signal's first counts as ended, so all slots are empty.
  code.store(code.i32(2 * depth - 2), turn);
  body();
  code.create<LLVM::ReturnOp>(ValueRange());
}

Value WeightRing::claimSlot(Value bytes) {
  awaitNext(Signal::Empty);
  code.create<simt::ArriveOp>(signalOf(Signal::Full, currentSlot()), bytes);
  return currentSlot();
}

void WeightRing::copy(Value to, Value from, Value bytes) {
  code.create<simt::LoadBulkOp>(to, from, bytes,
                                signalOf(Signal::Full, currentSlot()));
}
