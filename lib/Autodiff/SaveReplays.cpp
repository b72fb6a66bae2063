// phase-save-replays: a sweep keeps the results of its scan, so that its
// backward kernel need not run that scan again.

#include "RunBack.h"

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/EditLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace phasec::autodiff {
#define GEN_PASS_DEF_SAVEREPLAYS
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// The most numbers that are kept for each item.
static constexpr int64_t mostSavedNumbers = 8;

namespace {

/// Compares values of a replay's kernel with those of the sweep.
class Likeness {
public:
  Likeness(ScanOp replay, ScanOp original)
      : replay(replay), original(original) {
    alike.insert({replay.getIndex(), original.getIndex()});
    alike.insert({replay->getBlock()->getArgument(0),
                  original->getBlock()->getArgument(0)});
  }

  bool haveSameTrips() {
    auto conditions = [](ScanOp scan) {
      SmallVector<Value> all{scan.getCount()};
      for (GuardOp guard : scan.getOps<GuardOp>())
        all.push_back(guard.getCondition());
      return all;
    };
    return !original.getReverse() &&
           areAlike(conditions(replay), conditions(original));
  }

  /// The replay's carried values that the original has too.
  SmallVector<std::pair<Value, Value>> carried;

private:
  /// The condition and the two sides of a select or of a branch's result.
  static SmallVector<Value> choiceOf(Value value) {
    if (auto select = value.getDefiningOp<arith::SelectOp>())
      return select->getOperands();
    auto branch = value.getDefiningOp<scf::IfOp>();
    if (!branch)
      return {};
    unsigned number = cast<OpResult>(value).getResultNumber();
    return {branch.getCondition(), branch.thenYield().getOperand(number),
            branch.elseYield().getOperand(number)};
  }

  /// The first and the next value of a carried one.
  static SmallVector<Value> recurrenceOf(Value value, ScanOp scan) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument || !llvm::is_contained(scan.getCarried(), argument))
      return {};
    unsigned number = argument.getArgNumber() - 1;
    return {scan.getInits()[number], scan.getYield()->getOperand(number)};
  }

  bool areAlike(ValueRange these, ValueRange those) {
    return llvm::equal(these, those,
                       [&](Value a, Value b) { return isAlike(a, b); });
  }

  /// A pair is taken to be alike while it is compared, since carried values
  /// lead back to themselves. One pair that differs fails the whole comparison.
  bool isAlike(Value a, Value b) {
    if (!alike.insert({a, b}).second)
      return true;
    if (a.getType() != b.getType())
      return false;
    if (SmallVector<Value> own = recurrenceOf(a, replay); !own.empty()) {
      carried.emplace_back(a, b);
      return areAlike(own, recurrenceOf(b, original));
    }
    if (SmallVector<Value> choice = choiceOf(a); !choice.empty())
      return areAlike(choice, choiceOf(b));
    Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
    return x && y && !x->getNumRegions() && x->getNumResults() == 1 &&
           isMemoryEffectFree(x) && x->getName() == y->getName() &&
           x->getAttrDictionary() == y->getAttrDictionary() &&
           areAlike(x->getOperands(), y->getOperands());
  }

  ScanOp replay, original;
  DenseSet<std::pair<Value, Value>> alike;
};

} // namespace

/// Whether a scan only finds a few numbers, from which another runs back.
static bool isShortReplay(ScanOp scan) {
  int64_t numbers = 0;
  for (Type type : scan.getFinals().getTypes()) {
    if (getElementTypeOrSelf(type).isInteger(1))
      return false;
    numbers += sizeOf(type);
  }
  return !scan.getReverse() && scan.getStacked().empty() &&
         numbers <= mostSavedNumbers &&
         llvm::any_of(scan.getTrips().getUsers(),
                      [](Operation *user) {
                        auto back = dyn_cast<ScanOp>(user);
                        return back && back.getReverse();
                      }) &&
         llvm::all_of(scan.getBody()->without_terminator(), [](Operation &op) {
           return isa<GuardOp>(op) || isMemoryEffectFree(&op);
         });
}

/// The ops before a scan that it needs, in order. Nothing if it needs a loop.
static std::optional<SmallVector<Operation *>> preludeOf(ScanOp scan) {
  DenseSet<Operation *> needed{scan};
  SmallVector<Operation *> ops;
  for (Operation *op = scan; op; op = op->getPrevNode()) {
    if (!needed.contains(op))
      continue;
    if (op != scan && (isa<ScanOp, MapOp>(op) || !isMemoryEffectFree(op)))
      return std::nullopt;
    SetVector<Value> inputs(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    for (Value input : inputs)
      needed.insert(input.getDefiningOp());
    ops.push_back(op);
  }
  return to_vector(llvm::reverse(llvm::drop_begin(ops)));
}

/// Has `original` compute all that `replay` does, and gives those results.
static SmallVector<Value> mergeScans(ScanOp replay, ScanOp original,
                                     const Likeness &likeness,
                                     ArrayRef<Operation *> prelude) {
  OpBuilder builder(original);
  IRMapping copies;
  copies.map(replay->getBlock()->getArgument(0),
             original->getBlock()->getArgument(0));
  for (Operation *op : prelude)
    builder.clone(*op, copies);
  size_t first = original.getInits().size();
  auto inits = llvm::map_to_vector(
      replay.getInits(), [&](Value init) { return copies.lookup(init); });
  ScanOp merged = carryAlso(original, inits, inits);
  copies.map(replay.getIndex(), merged.getIndex());
  copies.map(replay.getCarried(), merged.getCarried().drop_front(first));
  for (auto [own, theirs] : likeness.carried)
    copies.map(own, theirs);
  builder.setInsertionPoint(merged.getYield());
  for (Operation &op : replay.getBody()->without_terminator())
    if (!isa<GuardOp>(op))
      builder.clone(op, copies);

  SmallVector<Value> results;
  for (auto [at, carried] : llvm::enumerate(replay.getCarried())) {
    merged.getYield()->setOperand(
        first + at, copies.lookup(replay.getYield()->getOperand(at)));
    results.push_back(merged.getResult(
        cast<BlockArgument>(copies.lookup(carried)).getArgNumber() - 1));
  }
  results.push_back(merged.getTrips());
  return results;
}

static bool saveReplay(ScanOp replay, KernelOp back, KernelOp sweep,
                       SymbolTable &symbols) {
  std::optional<SmallVector<Operation *>> prelude = preludeOf(replay);
  if (!prelude || !isShortReplay(replay))
    return false;
  for (ScanOp original : sweep.getBody()->getOps<ScanOp>()) {
    Likeness likeness(replay, original);
    if (!likeness.haveSameTrips())
      continue;
    for (auto [result, saved] :
         llvm::zip_equal(replay.getResults(),
                         mergeScans(replay, original, likeness, *prelude))) {
      if (result.use_empty())
        continue;
      ImplicitLocOpBuilder builder(replay.getLoc(), sweep);
      RankedTensorType type =
          stackedType(result.getType(), *sweep.getMaxItems());
      auto table = TensorOp::create(
          builder, Role::Scratch, (sweep.getSymName() + ".saved").str(), type);
      symbols.insert(table);
      builder.setInsertionPoint(sweep.getBody()->getTerminator());
      ScatterOp::create(builder, Combine::Set,
                        SinkOp::create(builder,
                                       SinkType::get(type.getContext(), type),
                                       table.getSymName()),
                        sweep.getItem(), saved);
      builder.setInsertionPoint(replay);
      Value read = GatherOp::create(builder, TableOp::create(builder, table),
                                    back.getItem());
      result.replaceAllUsesWith(read);
    }
    replay.erase();
    return true;
  }
  return false;
}

namespace {

struct SaveReplaysPass : autodiff::impl::SaveReplaysBase<SaveReplaysPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (KernelOp back : getOperation().getOps<KernelOp>()) {
      auto name = dyn_cast_or_null<StringAttr>(back->removeAttr(pullsBack));
      auto sweep = name ? symbols.lookup<KernelOp>(name) : nullptr;
      if (!sweep || sweep.getMaxItems() != back.getMaxItems())
        continue;
      bool saved = false;
      for (ScanOp replay : to_vector(back.getBody()->getOps<ScanOp>()))
        saved |= saveReplay(replay, back, sweep, symbols);
      if (saved) {
        simplify(sweep);
        simplify(back);
      }
    }
  }
};

} // namespace
