// Finds the loops that the scheduler can do little with.

#include "phasec/Schedule/SlowLoops.h"

#include "../PathCondition.h"
#include "../RayLoops.h"
#include "Skipping.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A smaller matrix would not fill the matrix units.
static constexpr int64_t fewestMultiplied = 512, shortestSide = 8;

/// Whether `value` is the loop's own row of a matrix, which may be computed
/// from the rows of other arrays.
static bool isOwnRow(Value value, Loop loop) {
  SetVector<Value> rows;
  rows.insert(value);
  for (size_t next = 0; next < rows.size(); ++next) {
    Operation *op = rows[next].getDefiningOp();
    if (!op || op->getBlock() != loop.getBody())
      continue;
    if (isa<GatherOp, ExtractOp>(op) &&
        op->getOperands().back() == loop.getIndex())
      return true;
    if (op->hasTrait<OpTrait::Elementwise>() || isa<SplatOp>(op))
      rows.insert_range(op->getOperands());
  }
  return false;
}

static bool multipliesByElement(Loop loop) {
  if (!loop.hasFixedLength() || loop.getBound() < shortestSide)
    return false;
  return llvm::any_of(
      loop.getBody()->getOps<arith::MulFOp>(), [&](arith::MulFOp product) {
        int64_t width = sizeOf(product.getType());
        if (width < shortestSide || width * loop.getBound() < fewestMultiplied)
          return false;
        for (unsigned side : {0, 1}) {
          Value other = product->getOperand(1 - side);
          bool byRows = other.getParentBlock() != loop.getBody() &&
                        llvm::any_of(product->getUsers(), llvm::IsaPred<SumOp>);
          bool byColumns =
              other.getDefiningOp<SplatOp>() && loop.getStacked().empty();
          if (isOwnRow(product->getOperand(side), loop) &&
              (byRows || byColumns))
            return true;
        }
        return false;
      });
}

/// A branch that only some samples take to a product, if there is one.
static scf::IfOp findSparseBranch(Block &block, Loop loop,
                                  const std::optional<PathCondition> &path) {
  for (scf::IfOp branch : block.getOps<scf::IfOp>()) {
    if (!workOf(branch).hasProduct())
      continue;
    Value condition = branch.getCondition();
    bool isUniform =
        !loop.getBody()->getParent()->isAncestor(condition.getParentRegion());
    if (!isUniform && !(path && path->truthOf(condition)))
      return branch;
    for (Region &side : branch->getRegions())
      if (scf::IfOp inner = side.empty()
                                ? scf::IfOp()
                                : findSparseBranch(side.front(), loop, path))
        return inner;
  }
  return {};
}

static SlowLoop::Cause whyBranchStays(Operation *op) {
  using enum SlowLoop::Cause;
  DenseSet<Block *> heavy;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (inner == op || isa<scf::IfOp>(inner))
      return WalkResult::advance();
    if (workOf(inner).isHeavy())
      heavy.insert(inner->getBlock());
    return WalkResult::skip();
  });
  if (heavy.size() > 1)
    return BranchesBesideHeavyOps;
  if (!Loop(op).getStacked().empty())
    return BranchesAndStacks;
  auto scan = dyn_cast<ScanOp>(op);
  return (scan ? Skipping(scan).writes : !isMemoryEffectFree(op))
             ? BranchesAndWrites
             : BranchesOnResults;
}

SmallVector<SlowLoop> schedule::findSlowLoops(KernelOp kernel) {
  using enum SlowLoop::Cause;
  SmallVector<SlowLoop> found;
  kernel.getBody()->walk([&](Operation *op) {
    if (Loop loop(op); loop && multipliesByElement(loop))
      found.push_back({MultipliesByElement, op->getLoc()});
  });
  bool trains = !kernel.getBody()->getOps<BackwardOp>().empty();
  for (Operation *op : findRayLoops(*kernel.getBody())) {
    Loop loop(op);
    std::optional<PathCondition> path;
    if (auto scan = dyn_cast<ScanOp>(op))
      path.emplace(scan);
    if (trains && holdsRays(op))
      found.push_back({HoldsRays, op->getLoc()});
    else if (trains && !hasSamples(op) && loop.getBound() > smallBound)
      found.push_back({Recurs, op->getLoc()});
    else if (scf::IfOp branch = findSparseBranch(*loop.getBody(), loop, path))
      found.push_back({whyBranchStays(op), branch.getLoc()});
  }
  return found;
}

Operation *schedule::findLongestRayLoop(KernelOp kernel) {
  SmallVector<Operation *> loops = findRayLoops(*kernel.getBody());
  auto *longest = llvm::max_element(loops, [](Operation *a, Operation *b) {
    return Loop(a).getBound() < Loop(b).getBound();
  });
  return loops.empty() ? nullptr : *longest;
}
