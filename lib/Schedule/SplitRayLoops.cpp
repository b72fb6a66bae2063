// split-ray-loops: divides ray loops into generate, evaluate and accumulate.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"
#include "Rounds.h"
#include "Searches.h"
#include "Splitter.h"
#include "phasec/Dialect/Phase/Simplify.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_SPLITRAYLOOPS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// `grad` of a network begins with such a product. Outside the loop, every
/// sample would store its cotangent for the ray to add up.
static bool multipliesConstant(Operation *op) {
  auto product = dyn_cast<LinearOp>(op);
  return product && product.getInput().getDefiningOp<arith::ConstantOp>();
}

/// Moves the costly ops that depend only on the ray out of its loop. A cheap op
/// stays, since a sample would have to load its result.
static void hoistRayWork(Operation *loop) {
  Block *body = Loop(loop).getBody();
  SetVector<Operation *> invariant;
  for (Operation &op : body->without_terminator())
    if (isMemoryEffectFree(&op) &&
        llvm::all_of(inputsOf(&op), [&](Value input) {
          return input.getParentBlock() != body ||
                 invariant.contains(input.getDefiningOp());
        }))
      invariant.insert(&op);

  DenseSet<Operation *> needed;
  Operation *first = loop;
  for (Operation *op : llvm::reverse(invariant))
    if (needed.contains(op) || (isCostly(op) && !multipliesConstant(op))) {
      for (Value input : inputsOf(op))
        needed.insert(input.getDefiningOp());
      op->moveBefore(first);
      first = op;
    }
}

static void splitInRounds(ScanOp scan, DenseI64ArrayAttr ends) {
  auto transient = llvm::map_to_vector(
      scan.getFinals(), [](Value last) { return last.use_empty(); });
  for (ScanOp round :
       divideIntoRounds(scan, ends ? ends.asArrayRef() : ArrayRef<int64_t>()))
    splitScan(round, transient);
}

namespace {

struct SplitRayLoopsPass
    : schedule::impl::SplitRayLoopsBase<SplitRayLoopsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      tile::PartitionAttr partition = partitionOf(kernel);
      if (!partition || !partition.getSplit())
        continue;
      Block &body = *kernel.getBody();
      for (Operation *loop : findRayLoops(body))
        if (auto scan = dyn_cast<ScanOp>(loop))
          narrowSearches(scan);
      simplify(kernel);
      liftOutOfBranches(body);
      for (Operation *loop : findRayLoops(body)) {
        if (loop->getParentOp() != kernel)
          continue;
        hoistRayWork(loop);
        if (auto scan = dyn_cast<ScanOp>(loop))
          splitInRounds(scan, partition.getRounds());
      }
      simplify(kernel);
    }
  }
};

} // namespace
