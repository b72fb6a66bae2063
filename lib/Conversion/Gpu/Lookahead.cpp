// A filter that gives a pool a few samples in each window. A ray keeps what it
// has tested ahead as bits, so no position is tested twice, and one ray's long
// search lets the others test ahead for nothing.

#include "GpuEmitter.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

std::optional<Filter> conversion::matchLookahead(Operation *op, int64_t lanes) {
  auto windows = dyn_cast<phase::ScanOp>(op->getParentOp());
  if (!windows || !isa<phase::ScanOp>(op) ||
      windows.getOps<tile::DealOp>().empty())
    return std::nullopt;
  std::optional<Filter> filter = Filter::match(op);
  if (!filter || filter->countTestsAtOnce(lanes) == 1 ||
      !filter->outer.getStacked().empty() ||
      !llvm::hasSingleElement(filter->scan.getOps<phase::GuardOp>()))
    return std::nullopt;
  // Each window must go on from the last one's place, with the same test.
  auto place = dyn_cast<BlockArgument>(filter->outer.getInits()[0]);
  if (!place || place.getOwner() != windows.getBody() ||
      place == windows.getIndex() ||
      windows.getYield()->getOperand(place.getArgNumber() - 1) !=
          op->getResult(0))
    return std::nullopt;
  SetVector<Value> inputs;
  inputs.insert(filter->end);
  getUsedValuesDefinedAbove(filter->scan.getRegion(), inputs);
  bool varies = llvm::any_of(inputs, [&](Value input) {
    return !IrBuilder::isConstant(input) &&
           windows.getRegion().isAncestor(input.getParentRegion());
  });
  return varies ? std::nullopt : filter;
}

void GpuEmitter::emitLookahead(Filter filter) {
  phase::ScanOp outer = filter.outer, search = filter.scan;
  Type i32 = code.builder.getI32Type();
  Value zero = code.i32(0), start = scalar(outer.getInits()[0]);
  Value wanted = scalar(outer.getCount());
  Value resume = code.variable(start), taken = code.variable(zero);
  // Bit j says that position `base + j` passed. All before `next` are tested.
  Value bits, base, next;
  code.atEntry([&] {
    for (Value *each : {&bits, &base, &next})
      *each = code.variable(zero);
  });
  auto get = [&](Value variable) { return code.load(i32, variable); };
  auto setIf = [&](Value condition, Value value, Value variable) {
    code.store(code.select(condition, value, get(variable)), variable);
  };
  Value isFirst = code.equal(
      scalar(outer->getParentOfType<phase::ScanOp>().getIndex()), zero);
  setIf(isFirst, zero, bits);
  setIf(isFirst, start, next);

  auto emitFrom = [&](Operation *op) {
    for (; !isa<phase::YieldOp>(op); op = op->getNextNode())
      if (!isa<phase::GuardOp>(op))
        emitOp(op);
  };
  auto test = [&](Value position) {
    llvm::SaveAndRestore apart(spread, true);
    bind(search.getCarried()[filter.counter], Array::of(position));
    bind(search.getCarried()[filter.found], Array::of(code.boolean(false)));
    emitFrom(&search.getBody()->front());
    return scalar(search.getYield()->getOperand(filter.found));
  };
  auto isBefore = [&](Value a, Value b) {
    return code.compare(arith::CmpIPredicate::slt, a, b);
  };

  within(outer, Lockstep::Warp, [&] {
    for (auto constant : outer.getOps<arith::ConstantOp>())
      emitOp(constant);
    Value end = scalar(filter.end), running = mask;
    auto isShort = [&] {
      return code.both(running, code.less(get(taken), wanted));
    };
    Block *taking = code.newBlock(), *testing = code.newBlock();
    Block *exit = code.newBlock();
    code.jump(taking);
    code.resumeAt(taking);
    mask = code.both(isShort(), code.less(zero, get(bits)));
    code.exitUnless(warp.any(mask), testing);
    Value found =
        code.add(get(base), code.create<math::CountTrailingZerosOp>(get(bits)));
    // Of the test, only what the search gives besides its outcome is left.
    test(found);
    for (auto [result, value] :
         llvm::zip_equal(search.getFinals(), search.getYield()->getOperands()))
      bind(result, held(value));
    bind(search.getResult(filter.found), Array::of(code.boolean(true)));
    bind(outer.getIndex(), Array::of(get(taken)));
    emitFrom(search->getNextNode());
    setIf(mask, code.binary<arith::AndIOp>(get(bits), code.add(get(bits), -1)),
          bits);
    setIf(mask, code.add(found, 1), resume);
    setIf(mask, code.add(get(taken), 1), taken);
    code.jump(taking);

    code.resumeAt(testing);
    Value first = get(next);
    code.exitUnless(warp.any(code.both(isShort(), isBefore(first, end))), exit);
    int64_t positions = filter.countTestsAtOnce(lanesPerItem) * lanesPerItem;
    Value isEmpty = code.equal(get(bits), zero);
    Value passed =
        code.orZero(code.negate(isEmpty),
                    code.create<math::CountTrailingZerosOp>(get(bits)));
    Value from = code.select(isEmpty, first, code.add(get(base), passed));
    Value kept = code.binary<arith::ShRUIOp>(get(bits), passed);
    Value ahead = code.sub(first, from);
    Value hasRoom = code.both(running, code.less(ahead, 33 - positions));
    Value side = code.rem(warp.lane, lanesPerItem), fresh = zero;
    for (int64_t offset = 0; offset < positions; offset += lanesPerItem) {
      Value position = code.add(code.add(first, side), offset);
      Value isWanted = mask = code.both(hasRoom, isBefore(position, end));
      fresh = code.binary<arith::OrIOp>(
          fresh, code.orZero(code.both(isWanted, test(position)),
                             code.i32(1 << offset)));
    }
    fresh = code.binary<arith::ShLIOp>(
        fresh, code.add(code.orZero(hasRoom, ahead), side));
    code.store(
        code.binary<arith::OrIOp>(kept, sumOverLanes(Array::of(fresh))->at(0)),
        bits);
    code.store(from, base);
    setIf(hasRoom, code.add(first, positions), next);
    code.jump(taking);
    code.resumeAt(exit);
  });
  bind(outer.getResult(0), Array::of(get(resume)));
  bind(outer.getTrips(), Array::of(get(taken)));
}
