// Rewrites a kernel into the few shapes that flattening knows.

#include "Prepare.h"

#include "Layouts.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

template <typename... Ops>
static void eraseAll(Operation *root) {
  root->walk([](Operation *op) {
    if (isa<Ops...>(op))
      op->erase();
  });
}

/// The samples of an item may be in different blocks, so they stack their terms
/// and the item adds them up.
static void stackSums(MapOp map) {
  ImplicitLocOpBuilder builder(map.getLoc(), map);
  std::unique_ptr<Block> body(
      map.getRegion().getBlocks().remove(map.getBody()));
  MapOp stacks =
      createMap(builder, map.getLoc(), map.getCount(), map.getBound(),
                map.getNumResults(), std::move(body));
  MapOp sums = MapOp::create(builder, map.getSummed().getTypes(),
                             map.getCount(), map.getBound(), 0);
  builder.createBlock(&sums.getRegion(), {}, builder.getI32Type(),
                      map.getLoc());
  SmallVector<Value> terms;
  for (Value array : stacks.getResults().drop_front(map.getNumStacked()))
    terms.push_back(ExtractOp::create(builder, array, sums.getIndex()));
  YieldOp::create(builder, terms);

  map.getStacked().replaceAllUsesWith(
      stacks.getResults().take_front(map.getNumStacked()));
  map.getSummed().replaceAllUsesWith(sums.getResults());
  map.erase();
}

/// Where loops' arrays are combined whole and then read by row, as cotangents
/// are, combines the rows instead.
static void combineByRow(Block &body) {
  DenseSet<Value> sequences;
  SmallVector<Operation *> combiners;
  for (Operation &op : body) {
    if (Loop loop(&op);
        loop && (isSampleMap(&op) || loop.getBound() > smallBound))
      sequences.insert_range(loop.getStacked());
    // These give zero for zeros, as a read out of range must.
    if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
            arith::ExtFOp, arith::TruncFOp, arith::SelectOp, DetachOp>(op) &&
        llvm::any_of(op.getOperands(),
                     [&](Value input) { return sequences.contains(input); })) {
      sequences.insert(op.getResult(0));
      combiners.push_back(&op);
    }
  }
  for (Operation *op : llvm::reverse(combiners))
    for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
      auto read = dyn_cast<ExtractOp>(user);
      if (!read)
        continue;
      ImplicitLocOpBuilder builder(op->getLoc(), read);
      Operation *row = op->clone();
      for (OpOperand &input : row->getOpOperands())
        if (isa<ShapedType>(input.get().getType()))
          input.set(ExtractOp::create(builder, input.get(), read.getIndex()));
      row->getResult(0).setType(read.getType());
      read->replaceAllUsesWith(builder.insert(row));
      read.erase();
    }
}

/// The one operand of a concatenation or a stack that is not zeros, or null.
static OpOperand *findOnlyPart(Value row) {
  Operation *concat = row.getDefiningOp();
  if (!isa_and_present<ConcatOp, StackOp>(concat))
    return nullptr;
  auto parts =
      llvm::make_filter_range(concat->getOpOperands(), [](OpOperand &use) {
        return !matchPattern(use.get(), m_AnyZeroFloat());
      });
  return llvm::hasSingleElement(parts) ? &*parts.begin() : nullptr;
}

/// Keeps a sample map from storing a copy of another's row, or the zeros around
/// a part of one. A cotangent is often either.
static void trimRows(MapOp map, OpResult array) {
  OpOperand &row = map.getYield()->getOpOperand(array.getResultNumber());
  if (auto read = row.get().getDefiningOp<ExtractOp>();
      read && read.getIndex() == map.getIndex()) {
    auto source = read.getArray().getDefiningOp<MapOp>();
    if (source && source->getBlock() == map->getBlock() &&
        source.getCount() == map.getCount() &&
        llvm::is_contained(source.getStacked(), read.getArray()) &&
        read.getArray().getType() == array.getType())
      array.replaceAllUsesWith(read.getArray());
    return;
  }
  OpOperand *part = findOnlyPart(row.get());
  if (!part || !llvm::all_of(array.getUsers(), llvm::IsaPred<ExtractOp>))
    return;
  Type type = part->get().getType();
  for (Operation *read : array.getUsers()) {
    OpBuilder builder(read->getNextNode());
    SmallVector<Value> parts;
    for (OpOperand &each : part->getOwner()->getOpOperands())
      parts.push_back(&each == part ? read->getResult(0)
                                    : createZero(builder, read->getLoc(),
                                                 each.get().getType()));
    Value own = read->getResult(0);
    own.setType(type);
    Operation *whole = builder.clone(*part->getOwner());
    whole->setOperands(parts);
    own.replaceAllUsesExcept(whole->getResult(0), whole);
  }
  array.setType(stackedType(type, map.getBound()));
  row.set(part->get());
}

/// Runs a guarded scan once to learn how much room it needs, and again, for
/// exactly that many iterations, to fill it.
static void countThenFill(ScanOp scan) {
  OpBuilder builder(scan.getContext());
  builder.setInsertionPointAfter(scan);
  auto fill = cast<ScanOp>(builder.clone(*scan));
  fill.getCountMutable().assign(scan.getTrips());
  for (auto guard : llvm::make_early_inc_range(fill.getOps<GuardOp>())) {
    // What the guard said of a search is still true, and the back end can use
    // it.
    auto flag = dyn_cast<OpResult>(guard.getCondition());
    if (auto search = guard.getCondition().getDefiningOp<ScanOp>();
        search && !search.getCarried()[flag.getResultNumber()].use_empty())
      search.setAlwaysFinds(true);
    guard.erase();
  }
  scan.getStacked().replaceAllUsesWith(fill.getStacked());
  eraseAll<ScatterOp, OuterAddOp>(scan);
}

/// An item may be dropped until the last count is known, and must leave no
/// trace if it is.
static void sinkWrites(Block &body) {
  Operation *last = nullptr;
  for (Operation &op : body) {
    Value count = needsLayout(&op) ? Loop(&op).getCount() : Value();
    Operation *counter =
        count && !constantOf(count) ? count.getDefiningOp() : nullptr;
    if (counter && (!last || last->isBeforeInBlock(counter)))
      last = counter;
  }
  if (!last)
    return;

  SmallVector<Operation *> writers;
  for (Operation *op = &body.front(); op != last->getNextNode();
       op = op->getNextNode())
    if (!isMemoryEffectFree(op) && !isa<plan::ExchangeOp>(op))
      writers.push_back(op);
  OpBuilder builder(last->getNextNode());
  for (Operation *writer : writers) {
    builder.clone(*writer);
    eraseAll<ScatterOp, OuterAddOp>(writer);
  }
}

void schedule::prepareForFlattening(KernelOp kernel) {
  simplify(kernel);
  Block &body = *kernel.getBody();
  for (MapOp map : llvm::to_vector(body.getOps<MapOp>()))
    if (isSampleMap(map) && !map.getSummed().empty())
      stackSums(map);
  combineByRow(body);
  simplify(kernel);
  for (MapOp map : body.getOps<MapOp>())
    if (isSampleMap(map))
      for (OpResult array : map.getStacked())
        trimRows(map, array);
  simplify(kernel);

  for (ScanOp scan : llvm::to_vector(body.getOps<ScanOp>()))
    if (Loop(scan).isGuarded() && needsLayout(scan) && !canShareLayout(scan))
      countThenFill(scan);
  sinkWrites(body);
  simplify(kernel);
}
