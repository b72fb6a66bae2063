// sink-ops: computes what is needed only after products, after them.

#include "phasec/Transforms/Passes.h"

#include "phasec/Analysis/BlockSums.h"
#include "phasec/Analysis/Depths.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Tile/ChunkOps.h"

#include "mlir/IR/TypeUtilities.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SINKOPSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;
using namespace phasec::phase;

/// An early read has the products' time to arrive, which is worth this many
/// registers.
static constexpr int64_t affordableWords = 24;

/// An array of this size is made an element at a time, where it is used.
static constexpr int64_t shortestOnDemand = 8;

static bool hasProduct(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return isa<tile::MmaOp, tile::MatmulOp, LinearOp>(inner)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static int64_t wordsHeldBy(Value value) {
  Operation *op = value.getDefiningOp();
  if (!getElementTypeOrSelf(value).isIntOrFloat() ||
      tile::isInFragments(value.getType()) || isa<arith::ConstantOp>(op))
    return 0;
  int64_t size = sizeOf(value.getType());
  return size < shortestOnDemand || op->getNumRegions() ? size : 0;
}

/// The most words of the plain layout that are alive during a product.
static int64_t mostWaitingWords(Block &block) {
  DenseSet<Value> alive;
  int64_t words = 0, most = 0;
  for (Operation &op : llvm::reverse(block)) {
    for (Value result : op.getResults())
      if (alive.erase(result))
        words -= wordsHeldBy(result);
    for (Value input : valuesUsedBy(&op))
      if (input.getDefiningOp() && input.getParentBlock() == &block &&
          alive.insert(input).second)
        words += wordsHeldBy(input);
    if (hasProduct(&op))
      most = std::max(most, words);
  }
  return most;
}

/// The ops that may move, in order: those that follow from no product, and from
/// no buffer that a later op could overwrite.
static SmallVector<Operation *>
findLightOps(Block &block, const DenseSet<TensorOp> &written) {
  auto readsWritten = [&](GatherOp read) {
    return written.contains(tensorOf(read.getTable())) ? WalkResult::interrupt()
                                                       : WalkResult::advance();
  };
  DenseSet<Operation *> heavy;
  SmallVector<Operation *> light;
  for (Operation &op : block.without_terminator()) {
    if (!isMemoryEffectFree(&op) || hasProduct(&op) ||
        llvm::any_of(valuesUsedBy(&op), [&](Value input) {
          return heavy.contains(input.getDefiningOp());
        }))
      heavy.insert(&op);
    else if (!op.use_empty() && !isa<tile::ReadOp>(op) &&
             !op.walk(readsWritten).wasInterrupted())
      light.push_back(&op);
  }
  return light;
}

// Sinking a sum would keep its terms instead. So the new order is kept only if
// it is better as a whole.
static void sinkOps(Block &block, const DenseSet<TensorOp> &written) {
  int64_t before = mostWaitingWords(block);
  if (before <= affordableWords)
    return;
  auto original = llvm::to_vector(llvm::make_pointer_range(block));
  // An op goes to just before the first one that stays and needs it.
  DenseMap<Operation *, size_t> places;
  for (auto [place, op] : llvm::enumerate(original))
    places[op] = place;
  SmallVector<Operation *> light = findLightOps(block, written);
  for (Operation *op : llvm::reverse(light)) {
    size_t first = original.size();
    for (Operation *user : op->getUsers())
      first = std::min(first, places.at(block.findAncestorOpInBlock(*user)));
    places[op] = first;
  }
  for (Operation *op : light)
    op->moveBefore(original[places.at(op)]);
  if (mostWaitingWords(block) + affordableWords / 2 > before)
    for (Operation *op : original)
      op->moveBefore(&block, block.end());
}

namespace {

struct SinkOps : transforms::impl::SinkOpsPassBase<SinkOps> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
      if (!usesTensorCores(kernel))
        continue;
      DenseSet<TensorOp> written = analysis::writtenTensors(kernel);
      kernel.getBodyRegion().walk([&](Block *block) {
        if (!isa<scf::ForOp, tile::MatmulOp>(block->getParentOp()))
          sinkOps(*block, written);
      });
    }
  }
};

} // namespace
