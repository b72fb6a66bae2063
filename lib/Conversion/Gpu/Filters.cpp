// Stream compaction within a warp: each of an item's lanes tests one position,
// and a ballot numbers those that pass.

#include "GpuEmitter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Every lane advances the state through every position, so that it rounds as
/// one lane would. That pays only for a few operations.
static constexpr size_t longestRecurrence = 16;

/// A lane keeps the rows that it stacks, and they are then summed over lanes.
static constexpr int64_t mostStackedByLane = 128;

/// A test that reads a table waits for memory, so a lane makes several at once,
/// if the loop has at most so many scalar operations.
static constexpr int64_t testsAtOnce = 4, longestRepeatedFilter = 256;

int64_t Filter::countTestsAtOnce(int64_t lanes) {
  bool reads = false, writes = false;
  scan.walk([&](Operation *op) {
    auto read = dyn_cast<phase::GatherOp>(op);
    reads |= read && !llvm::all_of(read.getIndices(), IrBuilder::isConstant);
    writes |= isa<phase::ScatterOp, phase::ClaimOp>(op);
  });
  int64_t scalars = 0;
  outer.walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::Elementwise>())
      scalars += phase::sizeOf(op->getResult(0).getType());
    else if (isa<phase::MapOp, phase::ScanOp>(op) && op != outer && op != scan)
      scalars += longestRepeatedFilter;
  });
  return reads && !writes && state.empty() &&
                 scalars <= longestRepeatedFilter &&
                 std::cmp_greater_equal(scan.getBound(),
                                        4 * testsAtOnce * lanes)
             ? testsAtOnce
             : 1;
}

namespace {
/// What a lane has found at one position.
struct Tested {
  /// Whether the position is in range, and whether its guards hold.
  Value isWanted, holds;
  SmallVector<LazyValue> finals;
};
} // namespace

/// Collects the ops that give `value`. Fails unless they are arithmetic on the
/// search's position and state.
static bool traceRecurrence(Value value, Filter &filter, size_t depth = 0) {
  Operation *op = value.getDefiningOp();
  if (value.getParentBlock() != filter.scan.getBody())
    return true;
  if (!op)
    return value != filter.scan.getCarried()[filter.found];
  if (filter.recurrence.contains(op))
    return true;
  if (op->getNumRegions() || depth > longestRecurrence)
    return false;
  // A read at a fixed index is a number like any other.
  if (auto read = dyn_cast<phase::GatherOp>(op);
      read && !llvm::all_of(read.getIndices(), IrBuilder::isConstant))
    return false;
  if (isa<phase::LinearOp>(op) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return traceRecurrence(operand, filter, depth + 1);
      }))
    return false;
  filter.recurrence.insert(op);
  return true;
}

static bool findState(Filter &filter) {
  for (auto [at, carried] : llvm::enumerate(filter.scan.getCarried())) {
    if (at == filter.counter || at == filter.found ||
        (carried.use_empty() && !filter.persists(at)))
      continue;
    if (!filter.persists(at) || !filter.scan.getInits()[at].hasOneUse() ||
        !traceRecurrence(filter.scan.getYield()->getOperand(at), filter))
      return false;
    filter.state.push_back(at);
  }
  size_t scalars = 0;
  for (Operation *op : filter.recurrence)
    if (op->hasTrait<OpTrait::Elementwise>())
      scalars += phase::sizeOf(op->getResult(0).getType());
  return scalars <= longestRecurrence &&
         filter.outer.getInits().size() == filter.state.size() + 1;
}

/// Whether the loop is the search, and then what it makes of what that found.
static bool onlySearches(Filter &filter) {
  Operation *left = filter.scan.getCount().getDefiningOp();
  if (!left->hasOneUse() ||
      filter.scan.getInits()[filter.counter].getNumUses() != 2 ||
      (filter.outer->isAncestor(filter.end.getParentBlock()->getParentOp()) &&
       !IrBuilder::isConstant(filter.end)))
    return false;
  for (Operation *before = filter.scan->getPrevNode(); before;
       before = before->getPrevNode())
    if (before != left && !isa<arith::ConstantOp>(before))
      return false;
  // A search that finds nothing must end the loop.
  auto guards = filter.outer.getOps<phase::GuardOp>();
  return (!guards.empty() || filter.scan.getAlwaysFinds()) &&
         llvm::all_of(guards, [&](phase::GuardOp guard) {
           return guard.getCondition() == filter.scan.getResult(filter.found);
         });
}

std::optional<Filter> Filter::match(Operation *op) {
  auto outer = dyn_cast<phase::ScanOp>(op);
  if (!outer || !llvm::hasSingleElement(outer.getOps<phase::ScanOp>()) ||
      !worksAlone(op) ||
      llvm::any_of(outer.getStacked().getTypes(), [](Type type) {
        return phase::sizeOf(type) > mostStackedByLane;
      }))
    return std::nullopt;
  std::optional<Search> search =
      Search::match(*outer.getOps<phase::ScanOp>().begin());
  if (!search)
    return std::nullopt;
  Filter filter{*search, {}, {}};
  if (!onlySearches(filter) || !findState(filter))
    return std::nullopt;
  return filter;
}

/// The scalars of the state after `position`, from those before it.
SmallVector<Value> GpuEmitter::advance(Filter &filter, ArrayRef<Value> state,
                                       Value position) {
  bind(filter.scan.getCarried()[filter.counter], Array::of(position));
  for (unsigned at : filter.state) {
    Value carried = filter.scan.getCarried()[at];
    size_t size = phase::sizeOf(carried.getType());
    bind(carried, Array::of(state.take_front(size)));
    state = state.drop_front(size);
  }
  for (Operation *op : filter.recurrence)
    emitOp(op);
  SmallVector<Value> next;
  for (unsigned at : filter.state)
    llvm::append_range(
        next, held(filter.scan.getYield()->getOperand(at))->elements());
  return next;
}

void GpuEmitter::emitFilter(Filter filter) {
  phase::ScanOp outer = filter.outer, search = filter.scan;
  auto outerPosition = [&](unsigned at) {
    return cast<BlockArgument>(search.getInits()[at]).getArgNumber() - 1;
  };
  Value start = scalar(outer.getInits()[outerPosition(filter.counter)]);
  Value wanted = scalar(outer.getCount());
  Value next = code.variable(start), resume = code.variable(start);
  Value taken = code.variable(code.i32(0));
  SmallVector<Local> stacks;
  for (Type type : outer.getStacked().getTypes())
    stacks.push_back(zeros(type));
  // The state at this lane's next position, and after the last that it took.
  SmallVector<Value> initial, ahead, afterTaken;
  for (unsigned at : filter.state)
    llvm::append_range(initial,
                       held(outer.getInits()[outerPosition(at)])->elements());
  for (Value element : initial) {
    ahead.push_back(code.variable(element));
    afterTaken.push_back(code.variable(element));
  }
  Type i32 = start.getType();
  Value side = code.rem(warp.lane, lanesPerItem);
  auto bitsBelow = [&](Value count) {
    return code.add(code.binary<arith::ShLIOp>(code.i32(1), count), -1);
  };
  auto amongLanes = [&](Value condition) {
    return code.binary<arith::AndIOp>(
        code.binary<arith::ShRUIOp>(warp.ballot(condition),
                                    code.sub(warp.lane, side)),
        bitsBelow(code.i32(lanesPerItem)));
  };
  auto emitFrom = [&](Operation *op) {
    for (; !isa<phase::YieldOp>(op); op = op->getNextNode())
      if (!isa<phase::GuardOp>(op))
        emitOp(op);
  };
  auto loadAll = [&](ArrayRef<Value> variables) {
    SmallVector<Value> values;
    for (auto [variable, like] : llvm::zip_equal(variables, initial))
      values.push_back(code.load(like.getType(), variable));
    return values;
  };
  auto storeAll = [&](ArrayRef<Value> values, ArrayRef<Value> variables) {
    for (auto [value, variable] : llvm::zip_equal(values, variables))
      code.store(value, variable);
  };
  auto selectAll = [&](Value condition, SmallVector<Value> chosen,
                       ArrayRef<Value> others) {
    for (auto [value, other] : llvm::zip_equal(chosen, others))
      value = code.select(condition, value, other);
    return chosen;
  };

  within(outer, Lockstep::Warp, [&] {
    for (auto constant : outer.getOps<arith::ConstantOp>())
      emitOp(constant);
    Value end = scalar(filter.end), running = mask;
    SmallVector<Value> state = initial, own = initial;
    for (int64_t lane = 1; lane < lanesPerItem && !state.empty(); ++lane) {
      state = advance(filter, state, code.add(start, lane - 1));
      own = selectAll(code.equal(side, code.i32(lane)), state, own);
    }
    storeAll(own, ahead);

    Block *header = code.newBlock(), *exit = code.newBlock();
    code.jump(header);
    code.resumeAt(header);
    Value first = code.load(i32, next), before = code.load(i32, taken);
    Value position = code.add(first, side);
    mask = code.both(
        mask, code.both(code.compare(arith::CmpIPredicate::slt, position, end),
                        code.less(before, wanted)));
    code.exitUnless(warp.any(mask), exit);

    bool isGuarded = !llvm::hasSingleElement(search.getOps<phase::GuardOp>());
    Value isOpen = code.both(running, code.less(before, wanted));
    Value matters = code.boolean(false);
    SmallVector<Tested, testsAtOnce> tests(
        filter.countTestsAtOnce(lanesPerItem));
    for (auto [number, test] : llvm::enumerate(tests)) {
      Value own = code.add(position, number * lanesPerItem);
      test.isWanted = mask =
          code.both(isOpen, code.compare(arith::CmpIPredicate::slt, own, end));
      state = advance(filter, loadAll(ahead), own);
      bind(search.getCarried()[filter.found], Array::of(code.boolean(false)));
      emitFrom(&search.getBody()->front());
      for (Value value : search.getYield()->getOperands())
        test.finals.push_back(Array::of(held(value)->elements()));
      test.holds = code.boolean(true);
      for (phase::GuardOp guard :
           llvm::drop_begin(search.getOps<phase::GuardOp>()))
        test.holds = code.both(test.holds, scalar(guard.getCondition()));
      matters = code.binary<arith::OrIOp>(
          matters, code.both(mask, code.binary<arith::OrIOp>(
                                       test.finals[filter.found]->at(0),
                                       code.negate(test.holds))));
    }
    code.store(code.add(first, tests.size() * lanesPerItem), next);

    Value goesOn = code.boolean(true);
    auto take = [&](const Tested &test, Value from) {
      for (auto [result, value] :
           llvm::zip_equal(search.getFinals(), test.finals))
        bind(result, value);
      // A guard that fails ends the search, for its own position and all later.
      mask = code.both(test.isWanted, goesOn);
      if (isGuarded) {
        Value failures = amongLanes(code.both(mask, code.negate(test.holds)));
        Value upToOwn =
            code.binary<arith::AndIOp>(failures, bitsBelow(code.add(side, 1)));
        mask = code.both(mask, code.equal(upToOwn, code.i32(0)));
        goesOn = code.both(goesOn, code.equal(failures, code.i32(0)));
        code.store(code.select(goesOn, code.load(i32, next), end), next);
      }

      mask = code.both(mask, scalar(search.getResult(filter.found)));
      Value sofar = code.load(i32, taken);
      Value earlier =
          code.binary<arith::AndIOp>(amongLanes(mask), bitsBelow(side));
      Value index = code.add(sofar, code.create<math::CtPopOp>(earlier));
      mask = code.both(mask, code.less(index, wanted));
      bind(outer.getIndex(), Array::of(index));
      emitFrom(search->getNextNode());

      for (auto [local, row] :
           llvm::zip_equal(stacks, outer.getYield()->getOperands().drop_front(
                                       outer.getInits().size())))
        assign(local, code.mul(code.orZero(mask, index), held(row)->size),
               held(row)->elements());

      Value lanes = amongLanes(mask);
      Value past = code.sub(code.add(from, 32),
                            code.create<math::CountLeadingZerosOp>(lanes));
      code.store(code.select(code.equal(lanes, code.i32(0)),
                             code.load(i32, resume), past),
                 resume);
      code.store(code.add(sofar, code.create<math::CtPopOp>(lanes)), taken);
    };
    // Most positions fail, and those in a row most of all.
    code.ifThen(tests.size() > 1 ? warp.any(matters) : code.boolean(true), [&] {
      for (auto [number, test] : llvm::enumerate(tests))
        take(test, code.add(first, number * lanesPerItem));
    });
    storeAll(selectAll(mask, state, loadAll(afterTaken)), afterTaken);
    // A lane that took nothing must still read what its state follows from.
    mask = running;
    for (int64_t lane = 1; lane < lanesPerItem && !state.empty(); ++lane)
      state = advance(filter, state, code.add(position, lane));
    storeAll(state, ahead);
    code.jump(header);
    code.resumeAt(exit);
  });

  // Each row is on one lane, and zero on the others.
  for (auto [result, local] : llvm::zip_equal(outer.getStacked(), stacks))
    bind(result, sumOverLanes(view(local)));
  Value place = code.load(i32, resume);
  bind(outer.getResult(outerPosition(filter.counter)), Array::of(place));
  bind(outer.getTrips(), Array::of(code.load(i32, taken)));

  // If no position was taken, every lane still has the initial state.
  SmallVector<Value> last = loadAll(afterTaken);
  MutableArrayRef<Value> rest(last);
  for (unsigned at : filter.state) {
    Value result = outer.getResult(outerPosition(at));
    MutableArrayRef<Value> elements =
        rest.take_front(phase::sizeOf(result.getType()));
    rest = rest.drop_front(elements.size());
    if (result.use_empty())
      continue;
    Value taker = code.binary<arith::AndIOp>(
        code.add(code.sub(place, start), -1), code.i32(lanesPerItem - 1));
    for (Value &element : elements)
      element = warp.shuffle(ShuffleKind::Index, element,
                             code.add(code.sub(warp.lane, side), taker));
    bind(result, Array::of(elements));
  }
}
