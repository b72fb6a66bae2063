// Takes the products that only some samples need out of a ray loop.

#include "Deferral.h"

#include "MinCut.h"
#include "PathCondition.h"
#include "RayLoops.h"
#include "Splitter.h"
#include "phasec/Dialect/Tile/PoolOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

namespace {

/// Opens the scan's branches, and so is meant for a copy.
class Deferrer {
public:
  explicit Deferrer(ScanOp scan)
      : scan(scan), flat(*scan.getBody(), [](scf::IfOp) { return true; }),
        path(scan), builder(scan.getLoc(), scan.getYield()) {
    for (Operation &op : scan.getBody()->without_terminator())
      if (!isMemoryEffectFree(&op))
        front.effects.push_back(&op);
    always = arith::ConstantOp::create(builder, builder.getBoolAttr(true));
    never = arith::ConstantOp::create(builder, builder.getBoolAttr(false));
  }

  /// Divides the carried values. False if none can be deferred.
  bool divide() {
    SmallVector<Value> roots = flat.getWanted(front);
    for (findLate(roots); Value busy = findAlwaysChanged(); findLate(roots))
      roots.push_back(busy);
    for (Value carried : scan.getCarried()) {
      FlatBlock::Part &part = late.contains(carried) ? back : front;
      part.carried.push_back(carried);
      part.yields.push_back(nextOf(carried));
    }
    SmallVector<Value> wanted = flat.getWanted(front);
    llvm::append_range(wanted, front.carried);
    wanted.append({isNeeded, scan.getIndex()});
    early = ancestorsOf(wanted);
    return isNeeded != never;
  }

  Deferral build(int64_t bound) {
    DenseMap<Value, bool> known = findImplied(isNeeded, true);
    SmallVector<Value> cut = findMinCut(flat, back.yields, [&](Value value) {
      Operation *op = value.getDefiningOp();
      if (!early.contains(value) || matchPattern(value, m_Constant()))
        return Storage::Never;
      return !op || isCostly(op) || known.contains(value) ? Storage::Only
                                                          : Storage::Either;
    });
    Deferral deferral;
    IRMapping stacks;
    SmallVector<Value> seeds;
    OpBuilder before(scan);
    for (Value value : cut) {
      auto type = stackedType(value.getType(), bound);
      if (auto truth = known.find(value); truth != known.end()) {
        stacks.map(value, arith::ConstantOp::create(
                              before, scan.getLoc(),
                              DenseElementsAttr::get(type, truth->second)));
        continue;
      }
      seeds.push_back(value);
      stacks.map(value, deferral.queued.emplace_back(
                            createZero(before, scan.getLoc(), type)));
    }
    front.effects.push_back(tile::EnqueueOp::create(builder, isNeeded, seeds));
    deferral.front = createPart(front, scan.getBound(), {});
    deferral.back = createPart(back, bound, stacks);
    for (Value carried : scan.getCarried())
      deferral.isDeferred.push_back(late.contains(carried));
    return deferral;
  }

private:
  Value nextOf(Value carried) {
    return scan.getYield()->getOperand(positionOf(carried));
  }

  SetVector<Value> ancestorsOf(ArrayRef<Value> values) {
    return flat.findAncestors(values, [](Value) { return false; });
  }

  /// Finds what follows from the products that `roots` need in no iteration.
  void findLate(ArrayRef<Value> roots) {
    SetVector<Value> needed(llvm::from_range, roots);
    for (size_t size = 0;
         std::exchange(size, needed.size()) != needed.size();) {
      needed.insert_range(ancestorsOf(needed.getArrayRef()));
      for (Value carried : scan.getCarried())
        if (needed.contains(carried))
          needed.insert(nextOf(carried));
    }
    auto isIn = [](const auto &values) {
      return [&](Value value) { return values.contains(value); };
    };
    late.clear();
    size_t size = 0;
    do {
      size = late.size();
      for (Operation &op : scan.getBody()->without_terminator())
        if (llvm::any_of(flat.getInputs(&op), isIn(late)) ||
            (workOf(&op).hasProduct() &&
             llvm::none_of(op.getResults(), isIn(needed))))
          late.insert_range(op.getResults());
      for (Value carried : scan.getCarried())
        if (late.contains(nextOf(carried)))
          late.insert(carried);
    } while (size != late.size());
    conditions.clear();
  }

  /// Sets `isNeeded`, or else gives a late carried value that any iteration may
  /// change. The simplest comes first, since the others' conditions may need
  /// it.
  Value findAlwaysChanged() {
    SmallVector<Value> busy;
    isNeeded = never;
    for (Value carried : scan.getCarried()) {
      if (!late.contains(carried))
        continue;
      Value changes = differs(nextOf(carried), carried);
      if (changes == always)
        busy.push_back(carried);
      isNeeded = either(isNeeded, changes);
    }
    if (busy.empty())
      return {};
    return *llvm::min_element(busy, [&](Value a, Value b) {
      return ancestorsOf(nextOf(a)).size() < ancestorsOf(nextOf(b)).size();
    });
  }

  Value either(Value a, Value b) {
    if (a == always || b == never || a == b)
      return a;
    return a == never || b == always ? b : arith::OrIOp::create(builder, a, b);
  }

  Value both(Value a, Value b) {
    if (a == never || b == always || a == b)
      return a;
    return a == always || b == never ? b : arith::AndIOp::create(builder, a, b);
  }

  /// A condition that needs no late value, and that holds unless `value` is
  /// equal to `base`. A null `base` stands for zero.
  Value differs(Value value, Value base) {
    if (base ? value == base : matchPattern(value, m_AnyZeroFloat()))
      return never;
    Operation *op = value.getDefiningOp();
    if (!op || op->getBlock() != scan.getBody())
      return always;
    if (Value known = conditions.lookup({value, base}))
      return known;
    Value condition = findDiffers(op, base);
    return conditions[{value, base}] = condition;
  }

  Value findDiffers(Operation *op, Value base) {
    if (auto select = dyn_cast<arith::SelectOp>(op))
      return chosen(select.getCondition(), differs(select.getTrueValue(), base),
                    differs(select.getFalseValue(), base));
    auto operand = [&](unsigned number, Value from) {
      return differs(op->getOperand(number), from);
    };
    auto inOrder = [&](unsigned first) {
      Value moved = operand(first, base);
      return moved == always ? always : either(moved, operand(1 - first, {}));
    };
    if (isa<arith::AddFOp, arith::SubFOp>(op)) {
      Value found = inOrder(0);
      return found == always && isa<arith::AddFOp>(op) ? inOrder(1) : found;
    }
    if (base)
      return always;
    if (isa<arith::MulFOp>(op)) {
      Value first = operand(0, {});
      return both(first, operand(1, {}));
    }
    if (!isa<arith::NegFOp, SplatOp, ReshapeOp, ConcatOp, StackOp>(op))
      return always;
    Value any = never;
    for (Value part : op->getOperands())
      any = either(any, differs(part, {}));
    return any;
  }

  Value chosen(Value condition, Value ifTrue, Value ifFalse) {
    if (auto splat = condition.getDefiningOp<SplatOp>())
      condition = splat->getOperand(0);
    // What only a `break` skips is needed by all samples but one.
    if (ifTrue == ifFalse || late.contains(condition) ||
        !condition.getType().isInteger(1) || path.truthOf(condition))
      return either(ifTrue, ifFalse);
    Value taken = both(condition, ifTrue);
    return either(taken, both(arith::XOrIOp::create(builder, condition, always),
                              ifFalse));
  }

  ScanOp createPart(const FlatBlock::Part &part, int64_t bound,
                    const IRMapping &stacks) {
    auto inits = llvm::map_to_vector(part.carried, [&](Value carried) {
      return scan.getInits()[positionOf(carried)];
    });
    OpBuilder before(scan);
    ScanOp made = createScan(before, scan.getLoc(), scan.getCount(), bound,
                             inits, /*reverse=*/false, flat.copy(part, stacks));
    made->setDiscardableAttrs(scan->getDiscardableAttrDictionary());
    return made;
  }

  ScanOp scan;
  FlatBlock flat;
  PathCondition path;
  ImplicitLocOpBuilder builder;
  FlatBlock::Part front, back;
  Value always, never;
  /// Whether an iteration changes any of the values that `back` carries.
  Value isNeeded;
  /// What follows from the deferred products, and what `front` has anyway.
  DenseSet<Value> late;
  SetVector<Value> early;
  DenseMap<std::pair<Value, Value>, Value> conditions;
};

} // namespace

std::optional<Deferral> schedule::deferProducts(ScanOp scan, int64_t bound) {
  auto copy = cast<ScanOp>(OpBuilder(scan).clone(*scan));
  std::optional<Deferral> deferral;
  if (Deferrer deferrer(copy); deferrer.divide())
    deferral = deferrer.build(bound);
  copy.erase();
  return deferral;
}
