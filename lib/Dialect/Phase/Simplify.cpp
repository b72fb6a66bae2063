// phase-simplify: one forward sweep folds and merges ops, one backward sweep
// removes the dead, and the two take turns until nothing changes.

#include "phasec/Dialect/Phase/Simplify.h"

#include "Rewrites.h"
#include "phasec/Dialect/Phase/Accuracy.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/OperationSupport.h"

namespace phasec::phase {
#define GEN_PASS_DEF_SIMPLIFY
#include "Phase/SimplifyPasses.h.inc"
} // namespace phasec::phase

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// Replaces a branch on a constant by the side that it takes.
static bool inlineTakenSide(scf::IfOp branch) {
  APInt condition;
  if (!matchPattern(branch.getCondition(), m_ConstantInt(&condition)))
    return false;
  if (Block *side =
          condition.isZero() ? branch.elseBlock() : branch.thenBlock()) {
    branch.replaceAllUsesWith(side->back().getOperands());
    side->back().erase();
    branch->getBlock()->getOperations().splice(branch->getIterator(),
                                               side->getOperations());
  }
  branch.erase();
  return true;
}

/// A GPU shares no longer loop among lanes.
static constexpr int64_t longestBlend = 64;

/// Whether a scan only blends rows of a table, as `total += w * table[i]`
/// in a short loop does.
static bool blendsRows(ScanOp scan) {
  if (scan.getBound() > longestBlend || scan.getInits().empty() ||
      !scan.getStacked().empty() ||
      !matchPattern(scan.getCount(), m_Constant()) ||
      !scan.getOps<GuardOp>().empty())
    return false;
  for (auto [carried, next] :
       llvm::zip_equal(scan.getCarried(), scan.getYield()->getOperands())) {
    Operation *sum = next.getDefiningOp();
    if (!isa_and_present<arith::AddFOp, arith::SubFOp>(sum) ||
        !next.hasOneUse() || !carried.hasOneUse() ||
        *carried.user_begin() != sum ||
        (isa<arith::SubFOp>(sum) && sum->getOperand(0) != carried))
      return false;
  }
  bool readsRows = false, multiplies = false;
  scan.walk([&](Operation *op) {
    multiplies |= isa<LinearOp>(op);
    // A kernel that is in no module has no tensors to look up.
    if (auto gather = dyn_cast<GatherOp>(op); gather && !readsRows)
      if (TensorOp tensor = tensorOf(gather.getTable()))
        readsRows = llvm::is_contained({Role::Param, Role::State, Role::Extern},
                                       tensor.getRole()) &&
                    isFloat(gather.getType());
  });
  return readsRows && !multiplies && isMemoryEffectFree(scan);
}

/// Makes such a scan a map, whose iterations a GPU can spread over lanes.
static void replaceByMap(ScanOp scan) {
  Block *body = scan.getBody();
  SmallVector<OperationName> combiners;
  for (auto [carried, next] :
       llvm::zip_equal(scan.getCarried(), scan.getYield()->getOpOperands())) {
    Operation *sum = next.get().getDefiningOp();
    next.set(sum->getOperand(sum->getOperand(0) == carried));
    combiners.push_back(sum->getName());
    sum->erase();
  }
  body->eraseArguments(1, scan.getInits().size());
  scan.getRegion().getBlocks().remove(body);

  OpBuilder builder(scan);
  MapOp map =
      createMap(builder, scan.getLoc(), scan.getCount(), scan.getBound(),
                /*numStacked=*/0, std::unique_ptr<Block>(body));
  map->setDiscardableAttrs(scan->getDiscardableAttrDictionary());
  for (auto [last, first, total, combiner] : llvm::zip_equal(
           scan.getFinals(), scan.getInits(), map.getSummed(), combiners))
    last.replaceAllUsesWith(builder
                                .create(scan.getLoc(), combiner.getIdentifier(),
                                        {first, total}, last.getType())
                                ->getResult(0));
  scan.getTrips().replaceAllUsesWith(scan.getCount());
  scan.erase();
}

/// Moves out of a loop the arithmetic that makes the same whole array on every
/// iteration, only to read a row of it. Any other stays, to be recomputed.
static bool hoistIndexedArrays(Operation *loop) {
  Block &body = loop->getRegion(0).front();
  DenseSet<Value> invariant;
  for (Operation &op : body.without_terminator())
    if (op.getNumResults() == 1 && !op.getNumRegions() &&
        !isa<GatherOp, LinearOp>(op) &&
        llvm::all_of(op.getOperands(), [&](Value operand) {
          return operand.getParentBlock() != &body ||
                 invariant.contains(operand);
        }))
      invariant.insert(op.getResult(0));

  DenseSet<Value> wanted;
  Operation *first = loop;
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
    auto read = dyn_cast<ExtractOp>(op);
    if (read && !invariant.contains(read) &&
        invariant.contains(read.getArray()) &&
        read.getArray().getDefiningOp()->hasTrait<OpTrait::Elementwise>())
      wanted.insert(read.getArray());
    if (op.getNumResults() != 1 || !invariant.contains(op.getResult(0)) ||
        !wanted.contains(op.getResult(0)))
      continue;
    wanted.insert_range(op.getOperands());
    op.moveBefore(std::exchange(first, &op));
  }
  return first != loop;
}

namespace {

/// Hashes and compares ops by what they compute.
struct SameComputation : DenseMapInfo<Operation *> {
  static unsigned getHashValue(Operation *op) {
    return OperationEquivalence::computeHash(
        op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  }

  static bool isEqual(Operation *lhs, Operation *rhs) {
    if (lhs == rhs)
      return true;
    for (Operation *op : {lhs, rhs})
      if (op == getEmptyKey() || op == getTombstoneKey())
        return false;
    // Such a product does not commute.
    if (lhs->hasAttr(absorbsName) &&
        !llvm::equal(lhs->getOperands(), rhs->getOperands()))
      return false;
    return OperationEquivalence::isEquivalentTo(
        lhs, rhs, OperationEquivalence::IgnoreLocations);
  }
};

class ForwardSweep {
public:
  /// Returns whether anything changed inside `parent`.
  bool run(Operation *parent) {
    bool changed = false;
    for (Region &region : parent->getRegions())
      for (Block &block : region)
        changed |= run(block);
    return changed;
  }

private:
  bool run(Block &block) {
    bool changed = false;
    SmallVector<Operation *> added;
    for (Operation *op = &block.front(); op != &block.back();) {
      Operation *previous = op->getPrevNode();
      if (rewrite(op) || merge(op, added)) {
        // Whatever took the op's place gets its turn too.
        op = previous ? previous->getNextNode() : &block.front();
        changed = true;
      } else {
        op = op->getNextNode();
      }
    }
    for (Operation *op : added)
      available.erase(op);
    return changed;
  }

  bool rewrite(Operation *op) {
    if (auto guard = dyn_cast<GuardOp>(op);
        guard && matchPattern(guard.getCondition(), m_One())) {
      guard.erase();
      return true;
    }
    if (auto branch = dyn_cast<scf::IfOp>(op);
        branch && inlineTakenSide(branch))
      return true;
    if (op->hasTrait<OpTrait::IsIsolatedFromAbove>())
      return ForwardSweep().run(op);
    if (op->getNumRegions()) {
      bool changed = run(op);
      if (auto scan = dyn_cast<ScanOp>(op); scan && blendsRows(scan)) {
        replaceByMap(scan);
        return true;
      }
      changed |= isa<MapOp, ScanOp>(op) && hoistIndexedArrays(op);
      return forwardResults(op) || changed;
    }
    Value folded = foldValue(op);
    if (folded && folded != op->getResult(0)) {
      op->getResult(0).replaceAllUsesWith(folded);
      op->erase();
    }
    return folded != nullptr;
  }

  /// Replaces `op` by an equal one that dominates it, or makes it available.
  bool merge(Operation *op, SmallVectorImpl<Operation *> &added) {
    if (!isMemoryEffectFree(op))
      return false;
    auto [equal, isNew] = available.insert(op);
    if (isNew) {
      added.push_back(op);
      return false;
    }
    op->replaceAllUsesWith(*equal);
    op->erase();
    return true;
  }

  DenseSet<Operation *, SameComputation> available;
};

struct SimplifyPass : phase::impl::SimplifyBase<SimplifyPass> {
  void runOnOperation() override {
    for (auto symbol : getOperation().getOps<SymbolOpInterface>())
      if (symbol->getNumRegions())
        simplify(symbol);
  }
};

} // namespace

void phase::simplify(Operation *kernel) {
  // Dead uses would hide that a gather has only one.
  removeDeadCode(kernel);
  while (ForwardSweep().run(kernel))
    removeDeadCode(kernel);
}

void phase::foldInside(Operation *op) {
  while (ForwardSweep().run(op))
    ;
}

std::unique_ptr<Pass> phase::createSimplifyPass() {
  return std::make_unique<SimplifyPass>();
}
