// phase-separate-linear: copies each loop and branch that yields tangents. The
// original keeps the uses of the primal results and the copy takes those of the
// tangents; dead-code removal then leaves each with its own half.

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "EditRegions.h"
#include "Linear.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::autodiff {
#define GEN_PASS_DEF_SEPARATELINEAR
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// Makes `copy` follow the iterations that `original` finished, reading the
/// primal carried values from rows that `original` stacks for it.
static void replay(ScanOp original, ScanOp copy, const Dependence &linear) {
  SmallVector<Value> stored, replaced;
  for (auto [incoming, same] :
       llvm::zip_equal(original.getCarried(), copy.getCarried()))
    if (!linear.contains(incoming)) {
      stored.push_back(incoming);
      replaced.push_back(same);
    }
  unsigned first = original.getNumResults() - 1;
  original = cast<ScanOp>(insertStacked(original, first, stored));

  copy.getCountMutable().assign(original.getTrips());
  for (GuardOp guard :
       llvm::make_early_inc_range(copy.getBody()->getOps<GuardOp>()))
    guard.erase();
  auto builder = OpBuilder::atBlockBegin(copy.getBody());
  for (auto [rows, carried] :
       llvm::zip(original.getResults().drop_front(first), replaced))
    carried.replaceAllUsesWith(
        ExtractOp::create(builder, copy.getLoc(), rows, copy.getIndex()));
}

void autodiff::separate(Block &block, Dependence &linear) {
  SmallVector<Operation *> mixed;
  for (Operation &op : block)
    if (op.getNumRegions() && linear.containsAny(op.getResults()))
      mixed.push_back(&op);

  for (Operation *original : mixed) {
    OpBuilder builder(original->getNextNode());
    IRMapping mapping;
    Operation *copy = builder.clone(*original, mapping);
    linear.extendTo(mapping);
    copy->walk([](Operation *op) {
      if (isa<ScatterOp, OuterAddOp>(op))
        op->erase();
    });
    for (Value result : original->getResults())
      if (linear.contains(result))
        result.replaceAllUsesWith(mapping.lookup(result));
    if (auto scan = dyn_cast<ScanOp>(original))
      replay(scan, cast<ScanOp>(copy), linear);
    for (Region &region : copy->getRegions())
      separate(region.front(), linear);
  }
}

/// Moves a read of a tangent table down to its first use. Its transpose, a
/// write, then comes as soon as the cotangent is known, and ends that value's
/// life.
static void delayRead(Operation *read) {
  Operation *first = read->getBlock()->getTerminator();
  for (Operation *user : read->getUsers()) {
    user = read->getBlock()->findAncestorOpInBlock(*user);
    if (user->isBeforeInBlock(first))
      first = user;
  }
  read->moveBefore(first);
}

namespace {
struct SeparateLinearPass
    : autodiff::impl::SeparateLinearBase<SeparateLinearPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (kernel.getBody()->getOps<PullbackOp>().empty())
        continue;
      Dependence linear = Dependence::onTangents(kernel);
      separate(*kernel.getBody(), linear);
      simplify(kernel);

      SmallVector<Operation *> reads;
      kernel.walk([&](Operation *op) {
        if (isa<GatherOp, LinearOp>(op) &&
            op->getOperand(0).getDefiningOp<TangentOp>())
          reads.push_back(op);
      });
      llvm::for_each(reads, delayRead);
    }
  }
};
} // namespace
