// Makes one loop of things that were written out several times.

#include "RollCopies.h"

#include "../RayLoops.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

Value schedule::createChoice(ImplicitLocOpBuilder &builder, Value index,
                             ValueRange options) {
  Value chosen = options[0];
  if (llvm::all_equal(options))
    return chosen;
  for (size_t at = 1; at < options.size(); ++at) {
    Value isThis =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, index,
                              createIndex(builder, builder.getLoc(), at));
    chosen = arith::SelectOp::create(builder, isThis, options[at], chosen);
  }
  return chosen;
}

/// The operand that makes an op give its other one; null if it has none.
static TypedAttr neutralOf(OpOperand &use) {
  Operation *op = use.getOwner();
  Builder builder(op);
  Type type = use.get().getType();
  if (use.getOperandNumber() == 0 && !op->hasTrait<OpTrait::IsCommutative>())
    return {};
  if (isa<arith::AddIOp, arith::SubIOp, arith::XOrIOp, arith::AddFOp,
          arith::SubFOp>(op))
    return builder.getZeroAttr(type);
  return isa<arith::MulIOp, arith::MulFOp, arith::DivFOp>(op)
             ? builder.getOneAttr(type)
             : TypedAttr();
}

namespace {

/// A loop without the ops that give the same in every iteration.
struct Skeleton {
  explicit Skeleton(Operation *loop) {
    loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op != loop && !op->getNumRegions() && op->getNumResults() &&
          isMemoryEffectFree(op) &&
          llvm::none_of(op->getOperands(),
                        [&](Value x) { return varying.contains(x); }))
        return;
      ops.push_back(op);
      varying.insert_range(op->getResults());
      for (Region &region : op->getRegions())
        varying.insert_range(region.getArguments());
    });
  }

  SmallVector<Operation *> ops;
  DenseSet<Value> varying;
};

/// Lays a copy beside the pattern, op by op.
class Alignment {
public:
  Alignment(const Skeleton &pattern, const Skeleton &copy)
      : pattern(pattern), copy(copy) {}

  bool run() {
    ArrayRef<Operation *> rest = copy.ops;
    for (Operation *op : pattern.ops)
      if (!rest.empty() && pair(op, rest.front()))
        rest = rest.drop_front();
      else if (!passOver(op))
        return false;
    return rest.empty();
  }

  /// What the copy has for each operand of the pattern that does not vary.
  DenseMap<OpOperand *, OpFoldResult> operands;

private:
  bool pair(Operation *op, Operation *other) {
    auto agree = [&](Value a, Value b) {
      if (pattern.varying.contains(a))
        return same.lookup(a) == b;
      return a.getType() == b.getType() && !copy.varying.contains(b) &&
             (!isa<TableType>(a.getType()) || tensorOf(a) == tensorOf(b));
    };
    if (op->getName() != other->getName() ||
        op->getAttrDictionary() != other->getAttrDictionary() ||
        op->getResultTypes() != other->getResultTypes() ||
        !llvm::equal(op->getOperands(), other->getOperands(), agree))
      return false;
    for (auto [use, value] :
         llvm::zip_equal(op->getOpOperands(), other->getOperands()))
      operands[&use] = value;
    for (auto [result, their] :
         llvm::zip_equal(op->getResults(), other->getResults()))
      same[result] = their;
    for (auto [region, theirs] :
         llvm::zip_equal(op->getRegions(), other->getRegions()))
      for (auto [argument, their] :
           llvm::zip(region.getArguments(), theirs.getArguments()))
        same[argument] = their;
    return true;
  }

  /// Folding has removed the op from a copy that adds zero, or multiplies by
  /// one.
  bool passOver(Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (TypedAttr neutral = neutralOf(use);
          neutral && !pattern.varying.contains(use.get())) {
        operands[&use] = neutral;
        Value other = same.lookup(op->getOperand(1 - use.getOperandNumber()));
        same[op->getResult(0)] = other;
        return true;
      }
    return false;
  }

  const Skeleton &pattern, &copy;
  DenseMap<Value, Value> same;
};

} // namespace

/// The ops after the first loop that the others need. Fails if a loop needs
/// another, or what comes after a write.
static FailureOr<SetVector<Operation *>>
findLateInputs(ArrayRef<Operation *> loops) {
  SetVector<Operation *> needed(llvm::from_range, loops);
  for (size_t next = 0; next < needed.size(); ++next) {
    if (!isMemoryEffectFree(needed[next]))
      return failure();
    for (Value input : inputsOf(needed[next])) {
      Operation *op = input.getDefiningOp();
      if (llvm::is_contained(loops, op))
        return failure();
      if (op && op->getBlock() == loops[0]->getBlock() &&
          loops[0]->isBeforeInBlock(op))
        needed.insert(op);
    }
  }
  needed.set_subtract(loops);
  return needed;
}

/// Whether two values that a loop does not change are computed alike.
static bool areAlike(Value a, Value b, int depth = 8) {
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  return a == b || (depth && first && second && !first->getNumRegions() &&
                    OperationEquivalence::isEquivalentTo(
                        first, second,
                        [&](Value x, Value y) {
                          return success(areAlike(x, y, depth - 1));
                        },
                        nullptr, OperationEquivalence::IgnoreLocations));
}

MapOp schedule::rollCopies(ArrayRef<Operation *> loops) {
  Operation *first = loops[0];
  SmallVector<Skeleton, 0> skeletons(loops.begin(), loops.end());
  const Skeleton &pattern =
      *llvm::max_element(skeletons, [](const Skeleton &a, const Skeleton &b) {
        return a.ops.size() < b.ops.size();
      });
  SmallVector<Alignment, 0> alignments;
  for (auto [loop, skeleton] : llvm::zip_equal(loops, skeletons))
    if (loop->getBlock() != first->getBlock() ||
        !Loop(loop).getStacked().empty() ||
        !alignments.emplace_back(pattern, skeleton).run())
      return {};
  FailureOr<SetVector<Operation *>> late = findLateInputs(loops);
  if (failed(late))
    return {};
  for (Operation &op : llvm::make_early_inc_range(*first->getBlock()))
    if (late->contains(&op))
      op.moveBefore(first);

  auto body = std::make_unique<Block>();
  ImplicitLocOpBuilder builder(first->getLoc(), first->getContext());
  Value index = body->addArgument(builder.getI32Type(), first->getLoc());
  builder.setInsertionPointToEnd(body.get());
  IRMapping hoisted;
  SmallVector<std::pair<OpOperand *, Value>> choices;
  for (Operation *op : pattern.ops)
    for (OpOperand &use : op->getOpOperands()) {
      if (pattern.varying.contains(use.get()) ||
          llvm::all_of(alignments, [&](const Alignment &each) {
            auto own = dyn_cast<Value>(each.operands.at(&use));
            return own && areAlike(own, use.get());
          }))
        continue;
      SmallVector<Value> options;
      for (auto [alignment, loop] : llvm::zip_equal(alignments, loops)) {
        OpFoldResult own = alignment.operands.at(&use);
        options.push_back(
            isa<Value>(own)
                ? recompute(builder, cast<Value>(own), Loop(loop).getBody(),
                            hoisted)
                : arith::ConstantOp::create(
                      builder, cast<TypedAttr>(cast<Attribute>(own)))
                      .getResult());
      }
      choices.emplace_back(&use, createChoice(builder, index, options));
    }
  for (auto [use, chosen] : choices)
    use->set(chosen);
  YieldOp::create(builder, builder.clone(*pattern.ops[0])->getResults());

  builder.setInsertionPoint(first);
  Location loc = first->getLoc();
  MapOp map = createMap(builder, loc, createIndex(builder, loc, loops.size()),
                        loops.size(), first->getNumResults(), std::move(body));
  for (auto [at, loop] : llvm::enumerate(loops))
    for (auto [result, array] :
         llvm::zip_equal(loop->getResults(), map.getResults()))
      result.replaceAllUsesWith(
          ExtractOp::create(builder, array, createIndex(builder, loc, at)));
  for (Operation *loop : loops)
    loop->erase();
  return map;
}
