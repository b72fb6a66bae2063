// phase-merge-tangents: adds up tangents before the linear ops that they share,
// and not after them.

#include "phasec/Autodiff/Passes.h"

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Dialect/Phase/Origins.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::autodiff {
#define GEN_PASS_DEF_MERGETANGENTS
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// The operands in which two ops are the same linear function. None if they are
/// not.
static SmallVector<unsigned> operandsToAdd(Operation *a, Operation *b) {
  if (a->getName() != b->getName() ||
      a->getAttrDictionary() != b->getAttrDictionary() ||
      !llvm::equal(a->getOperandTypes(), b->getOperandTypes()))
    return {};
  SmallVector<unsigned> floats, differing;
  for (auto [at, operand] : llvm::enumerate(a->getOperands())) {
    bool isNumbers = getElementTypeOrSelf(operand).isF32();
    if (isNumbers)
      floats.push_back(at);
    if (operand == b->getOperand(at))
      continue;
    if (!isNumbers)
      return {};
    differing.push_back(at);
  }
  if (isa<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::SelectOp, SplatOp,
          SumOp, ReshapeOp, StackOp, ConcatOp, SliceOp, ExtractOp, InsertOp,
          LinearOp>(a))
    return floats;
  bool scales =
      differing.size() == 1 &&
      (isa<arith::MulFOp>(a) || (isa<arith::DivFOp>(a) && !differing[0]));
  return scales ? differing : SmallVector<unsigned>();
}

static bool isProductOfDerivative(Operation *op) {
  return isa<LinearOp>(op) && originOf(op->getLoc()) == derivativeOrigin;
}

/// The operand of a sum that is like `term`, or has a term that is.
static std::optional<unsigned> findLikeTerm(Operation *sum, Operation *term,
                                            int depth = 3) {
  if (!depth || !isa<arith::AddFOp, arith::SubFOp>(sum))
    return std::nullopt;
  for (unsigned at = 0; at < (isa<arith::AddFOp>(sum) ? 2 : 1); ++at)
    if (Operation *own = sum->getOperand(at).getDefiningOp();
        own && own != term &&
        (!operandsToAdd(own, term).empty() ||
         findLikeTerm(own, term, depth - 1)))
      return at;
  return std::nullopt;
}

/// The derivative along one axis may have terms that are zero along another,
/// and so were folded away. This puts such a zero back, to be folded again.
static void padToMatch(OpOperand &use, Operation *sum) {
  Value term = use.get();
  std::optional<unsigned> at = findLikeTerm(sum, term.getDefiningOp());
  if (!at)
    return;
  OpBuilder builder(term.getDefiningOp()->getNextNode());
  Value zero = createZero(builder, term.getLoc(), term.getType());
  Operation *padded = builder.clone(*sum);
  padded->setOperands({zero, zero});
  padded->setOperand(*at, term);
  use.set(padded->getResult(0));
}

namespace {

/// Pairs the ops behind the two terms of a sum.
class TermMerger {
public:
  explicit TermMerger(arith::AddFOp sum) : sum(sum) {}

  void run() {
    do
      findPairs();
    while (savesProduct() && excludeOpsThatStay());
    if (!savesProduct())
      return;

    auto order = llvm::to_vector(pairs.keys());
    llvm::sort(order, [&](Operation *a, Operation *b) {
      return laterOf(a)->isBeforeInBlock(laterOf(b));
    });
    for (Operation *op : order)
      merge(op);
    sum.replaceAllUsesWith(merged.at({sum.getLhs(), sum.getRhs()}));
    sum.erase();
    for (Operation *op : llvm::reverse(order)) {
      pairs[op]->erase();
      op->erase();
    }
  }

private:
  Operation *laterOf(Operation *op) {
    return op->isBeforeInBlock(pairs[op]) ? pairs[op] : op;
  }

  void findPairs() {
    pairs.clear();
    paired.clear();
    SmallVector<Operation *> found;
    auto tryPair = [&](OpOperand &x, OpOperand &y) {
      auto isFree = [&](Operation *op) {
        return op && op->getBlock() == sum->getBlock() &&
               !paired.contains(op) && !staying.contains(op);
      };
      Operation *a = x.get().getDefiningOp(), *b = y.get().getDefiningOp();
      if (a == b || !isFree(a) || !isFree(b))
        return;
      if (a->getName() != b->getName()) {
        findLikeTerm(a, b) ? padToMatch(y, a) : padToMatch(x, b);
        a = x.get().getDefiningOp();
        b = y.get().getDefiningOp();
      }
      if (operandsToAdd(a, b).empty())
        return;
      pairs[a] = b;
      paired.insert_range(std::array{a, b});
      found.push_back(a);
    };
    tryPair(sum.getLhsMutable(), sum.getRhsMutable());
    while (!found.empty()) {
      Operation *a = found.pop_back_val(), *b = pairs[a];
      for (unsigned at : operandsToAdd(a, b))
        tryPair(a->getOpOperand(at), b->getOpOperand(at));
    }
  }

  bool savesProduct() const {
    return llvm::any_of(pairs.keys(), isProductOfDerivative);
  }

  /// Merging a pair of which either is used by itself would only add work.
  bool excludeOpsThatStay() {
    size_t before = staying.size();
    for (auto [a, b] : pairs) {
      auto isMerged = [&](OpOperand &use) {
        Operation *user = use.getOwner(), *other = pairs.lookup(user);
        unsigned at = use.getOperandNumber();
        return user == sum ||
               (other && other->getOperand(at) == b->getResult(0) &&
                llvm::is_contained(operandsToAdd(user, other), at));
      };
      if (!llvm::all_of(a->getUses(), isMerged) ||
          a->getResult(0).getNumUses() != b->getResult(0).getNumUses())
        staying.insert(a);
    }
    return staying.size() > before;
  }

  void merge(Operation *a) {
    Operation *b = pairs[a];
    OpBuilder builder(laterOf(a)->getNextNode());
    SmallVector<Value> operands(a->getOperands());
    for (unsigned at : operandsToAdd(a, b)) {
      std::pair terms(a->getOperand(at), b->getOperand(at));
      operands[at] = merged.lookup(terms);
      if (!operands[at])
        operands[at] = arith::AddFOp::create(builder, a->getLoc(), terms.first,
                                             terms.second);
    }
    Operation *both = builder.clone(*a);
    both->setOperands(operands);
    merged[{a->getResult(0), b->getResult(0)}] = both->getResult(0);
  }

  arith::AddFOp sum;
  /// From an op behind the left term to its like behind the right.
  llvm::MapVector<Operation *, Operation *> pairs;
  DenseSet<Operation *> paired, staying;
  DenseMap<std::pair<Value, Value>, Value> merged;
};

struct MergeTangentsPass
    : autodiff::impl::MergeTangentsBase<MergeTangentsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      bool hasProducts = false;
      kernel.walk(
          [&](Operation *op) { hasProducts |= isProductOfDerivative(op); });
      if (!hasProducts)
        continue;
      // A merge changes only the sum and the ops before it.
      kernel.walk([](arith::AddFOp sum) { TermMerger(sum).run(); });
      simplify(kernel);
    }
  }
};

} // namespace
