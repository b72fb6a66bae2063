// Divides a ray loop into consecutive loops over ranges of its iterations.

#include "Rounds.h"

#include "RayLoops.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

bool schedule::stopsOnField(Operation *op) {
  auto scan = dyn_cast<ScanOp>(op);
  if (!scan)
    return false;
  SetVector<Value> tested;
  for (GuardOp guard : scan.getOps<GuardOp>())
    tested.insert(guard.getCondition());
  for (size_t next = 0; next < tested.size(); ++next) {
    Value value = tested[next];
    if (value.getParentBlock() != scan.getBody() || value == scan.getIndex())
      continue;
    if (auto carried = dyn_cast<BlockArgument>(value))
      tested.insert(scan.getYield()->getOperand(carried.getArgNumber() - 1));
    else if (workOf(value.getDefiningOp()).isHeavy())
      return true;
    else
      tested.insert_range(inputsOf(value.getDefiningOp()));
  }
  return false;
}

/// What a value of the scan's body would be in one more iteration. Null unless
/// arithmetic alone gives it from the carried values.
static Value lookAhead(OpBuilder &builder, ScanOp scan, Value value,
                       IRMapping &after) {
  if (value.getParentBlock() != scan.getBody() || after.contains(value))
    return after.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (op->getNumRegions() || workOf(op).isHeavy() ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return bool(lookAhead(builder, scan, operand, after));
      }))
    return {};
  builder.clone(*op, after);
  return after.lookup(value);
}

/// Whether a round ran to its end, and no `break` was in its last iteration.
static Value createGoesOn(ImplicitLocOpBuilder &builder, ScanOp round,
                          Value length) {
  Value goesOn = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                       round.getTrips(), length);
  IRMapping after;
  after.map(round.getIndex(), length);
  after.map(round.getCarried(), round.getFinals());
  SmallVector<Value> terms;
  for (GuardOp guard : round.getOps<GuardOp>())
    terms.push_back(guard.getCondition());
  while (!terms.empty()) {
    Value term = terms.pop_back_val();
    if (auto both = term.getDefiningOp<arith::AndIOp>())
      llvm::append_range(terms, both.getOperands());
    else if (Value holds = lookAhead(builder, round, term, after))
      goesOn = arith::AndIOp::create(builder, goesOn, holds);
  }
  return goesOn;
}

/// A copy of the scan for at most `bound` iterations from `first` on.
static ScanOp createRound(ImplicitLocOpBuilder &builder, ScanOp scan,
                          Value count, Value first, int64_t bound,
                          ValueRange inits) {
  auto body = std::make_unique<Block>();
  Location loc = scan.getLoc();
  OpBuilder inside(scan.getContext());
  inside.setInsertionPointToEnd(body.get());
  IRMapping mapping;
  for (Value argument : scan.getBody()->getArguments())
    mapping.map(argument, body->addArgument(argument.getType(), loc));
  mapping.map(scan.getIndex(), inside.createOrFold<arith::AddIOp>(
                                   loc, body->getArgument(0), first));
  for (Operation &op : *scan.getBody())
    inside.clone(op, mapping);
  ScanOp round = createScan(builder, loc, count, bound, inits,
                            /*reverse=*/false, std::move(body));
  round->setDiscardableAttrs(scan->getDiscardableAttrDictionary());
  return round;
}

SmallVector<ScanOp> schedule::divideIntoRounds(ScanOp scan,
                                               ArrayRef<int64_t> ends) {
  int64_t bound = scan.getBound();
  SmallVector<int64_t> limits(
      ends.take_while([&](int64_t end) { return end < bound; }));
  if (limits.empty() || !scan.getStacked().empty() || !stopsOnField(scan))
    return {scan};
  limits.push_back(bound);

  ImplicitLocOpBuilder builder(scan.getLoc(), scan);
  Value zero = createIndex(builder, scan.getLoc(), 0);
  Value left = scan.getCount(), trips = zero;
  ValueRange carried = scan.getInits();
  SmallVector<ScanOp> rounds;
  int64_t first = 0;
  for (int64_t end : limits) {
    Value length = createIndex(builder, scan.getLoc(), end - first);
    Value count = builder.createOrFold<arith::MinSIOp>(left, length);
    ScanOp round = rounds.emplace_back(createRound(
        builder, scan, count, createIndex(builder, scan.getLoc(), first),
        end - first, carried));
    carried = round.getFinals();
    trips = arith::AddIOp::create(builder, trips, round.getTrips());
    Value goesOn = createGoesOn(builder, round, length);
    left = arith::SelectOp::create(
        builder, goesOn, builder.createOrFold<arith::SubIOp>(left, length),
        zero);
    first = end;
  }
  scan.getFinals().replaceAllUsesWith(carried);
  scan.getTrips().replaceAllUsesWith(trips);
  scan.erase();
  return rounds;
}

std::pair<ScanOp, ScanOp> schedule::createWindows(
    ScanOp scan, int64_t most,
    function_ref<Value(ImplicitLocOpBuilder &)> createLength) {
  Location loc = scan.getLoc();
  ImplicitLocOpBuilder builder(loc, scan);
  Value zero = createIndex(builder, loc, 0);
  // After the scan's own values, the iterations done, and those that may
  // follow.
  SmallVector<Value> inits(scan.getInits());
  inits.append({zero, scan.getCount()});
  auto body = std::make_unique<Block>();
  body->addArgument(zero.getType(), loc);
  for (Value init : inits)
    body->addArgument(init.getType(), loc);
  ValueRange carried = body->getArguments().drop_front();
  Value done = carried.end()[-2], left = carried.back();

  builder.setInsertionPointToEnd(body.get());
  GuardOp::create(builder, arith::CmpIOp::create(
                               builder, arith::CmpIPredicate::sgt, left, zero));
  Value length = arith::MinSIOp::create(builder, left, createLength(builder));
  ScanOp window =
      createRound(builder, scan, length, done, most, carried.drop_back(2));
  SmallVector<Value> next(window.getFinals());
  next.push_back(arith::AddIOp::create(builder, done, window.getTrips()));
  Value goesOn = createGoesOn(builder, window, length);
  next.push_back(arith::SelectOp::create(
      builder, goesOn, arith::SubIOp::create(builder, left, length), zero));
  YieldOp::create(builder, next);

  builder.setInsertionPoint(scan);
  return {createScan(builder, loc, scan.getCount(), scan.getBound(), inits,
                     /*reverse=*/false, std::move(body)),
          window};
}
