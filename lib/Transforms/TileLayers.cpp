// tile-layers: decides which roots share a loop over chunks, and how wide its
// chunks are.

#include "phasec/Transforms/Passes.h"

#include "ChunkLoops.h"
#include "OrderChunks.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_TILELAYERSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// A thread's registers for a product's inputs, for addresses and for scalars.
static constexpr int64_t otherRegisters = 64;

/// With more ops, a loop over the widest chunks outgrows the first-level
/// instruction cache.
static constexpr int64_t longestWideEpilogue = 18;

SmallVector<tile::KernelOp> transforms::tiledKernels(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<tile::KernelOp>(), [](tile::KernelOp kernel) {
        return kernel.getSchedule() && kernel.getScheduleAttr().getColumns();
      });
}

namespace {

/// Makes the loops of one block, in the order of its roots.
class RootGrouper {
public:
  RootGrouper(const Layers &layers, ChunkLoops &loops,
              SmallVectorImpl<scf::ForOp> &made)
      : layers(layers), loops(loops), made(made) {}

  void run(Block &block) {
    SmallVector<Operation *> roots;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (layers.isRoot(op))
        roots.push_back(op);
      if (isa<GuardOp>(op) || op == &block.back())
        runBetweenGuards(std::exchange(roots, {}), op);
    }
  }

private:
  using Work = DenseSet<Value>;

  void runBetweenGuards(ArrayRef<Operation *> roots, Operation *end) {
    waiting.insert_range(roots);
    for (Operation *root : roots)
      if (layers.hasParts(root) && waiting.remove(root))
        loops.join(root);
      else if (waiting.contains(root) && !waitsForLaterRoot(root))
        addLoop(root, root);
    while (!waiting.empty())
      addLoop(waiting.front(), end);
  }

  /// What a loop for this value would compute, other than reads.
  void findWork(Value value, Work &work) {
    if (!loops.wouldCompute(value))
      return;
    Operation *op = value.getDefiningOp();
    bool isFree = isa<arith::ConstantOp, SplatOp, GatherOp, arith::ExtFOp,
                      arith::TruncFOp, tile::ScaleOp>(op) ||
                  View::of(op);
    if (isFree || work.insert(value).second)
      for (Value operand : op->getOperands())
        findWork(operand, work);
  }

  Work workOf(Operation *root) {
    Work work;
    findWork(Layers::inputOf(root), work);
    return work;
  }

  /// Whether `root` could use a loop of that size which does that work.
  bool shares(Operation *root, int64_t size, const Work &work) {
    return sizeOf(Layers::inputOf(root).getType()) == size &&
           (!isa<ScatterOp>(root) || layers.isMovable(root)) &&
           llvm::any_of(workOf(root),
                        [&](Value value) { return work.contains(value); });
  }

  /// Nothing waits for a write, so it joins the loop that needs its work.
  bool waitsForLaterRoot(Operation *root) {
    if (!isa<ScatterOp>(root) || !layers.isMovable(root))
      return false;
    Work work = workOf(root);
    int64_t size = sizeOf(Layers::inputOf(root).getType());
    return llvm::any_of(waiting, [&](Operation *later) {
      return !isa<ScatterOp>(later) && shares(later, size, work);
    });
  }

  /// Finds the ops that must move before `place` for `op` to have its operands
  /// there. Fails if one of them cannot.
  bool findEarlier(Operation *op, Operation *place,
                   SetVector<Operation *> &earlier) {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      Operation *source = operand.getDefiningOp();
      if (!source || source->getBlock() != place->getBlock() ||
          earlier.contains(source))
        return true;
      // A mere copy can have its loop at any time.
      if (group.contains(source) ||
          (waiting.contains(source) &&
           (layers.hasParts(source) || !workOf(source).empty())))
        return false;
      if (source->isBeforeInBlock(place))
        return true;
      if (source->getNumRegions() || !isMemoryEffectFree(source) ||
          !findEarlier(source, place, earlier))
        return false;
      earlier.insert(source);
      return true;
    });
  }

  void addLoop(Operation *first, Operation *place) {
    int64_t size = sizeOf(Layers::inputOf(first).getType());
    Work work = workOf(first);
    waiting.remove(first);
    group.clear();
    group.insert(first);
    // A root that joins brings work, which one that was passed over may share.
    for (size_t known = 0; known < group.size();) {
      known = group.size();
      for (Operation *root : llvm::to_vector(waiting))
        if (waiting.contains(root) && shares(root, size, work) &&
            join(root, place))
          work.insert_range(workOf(root));
    }
    made.push_back(loops.add(group.getArrayRef(), place));
  }

  /// Adds a root to the group, if it can have its operands at `place`.
  bool join(Operation *root, Operation *place) {
    SetVector<Operation *> earlier;
    if (!findEarlier(root, place, earlier))
      return false;
    for (Operation *op : earlier) {
      op->moveBefore(place);
      if (waiting.remove(op))
        made.push_back(loops.add(op, op));
    }
    waiting.remove(root);
    return group.insert(root);
  }

  const Layers &layers;
  ChunkLoops &loops;
  SmallVectorImpl<scf::ForOp> &made;
  SetVector<Operation *> waiting, group;
};

} // namespace

static int64_t chooseWidth(scf::ForOp loop, int64_t live,
                           tile::ScheduleAttr schedule, int64_t registers) {
  int64_t size = *getConstantIntValue(loop.getUpperBound());
  int64_t width = std::min<int64_t>(
      std::min(schedule.getColumns(), widestChunk), llvm::PowerOf2Ceil(size));
  while (width > 1 &&
         live * width * schedule.getWidth() / 32 > registers - otherRegisters)
    width /= 2;
  if (llvm::count_if(loop.getBody()->getOperations(), [](Operation &op) {
        return op.hasTrait<OpTrait::Elementwise>();
      }) >= longestWideEpilogue)
    width = std::min<int64_t>(width, 64);
  // A last chunk that is mostly empty costs as much as a full one.
  if (width > 64 &&
      6 * llvm::alignTo(size, width / 2) <= 5 * llvm::alignTo(size, width))
    width /= 2;
  return std::max(width, tile::narrowestChunk);
}

static Operation *firstUser(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers()) {
    user = op->getBlock()->findAncestorOpInBlock(*user);
    if (!first || user->isBeforeInBlock(first))
      first = user;
  }
  return first;
}

/// Removes the ops that loops have replaced. Each scalar goes down to its first
/// use, so that it holds no register during earlier loops.
static void tidy(Block &block, const Layers &layers, ChunkLoops &loops) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    Operation *user = firstUser(&op);
    if (layers.isRoot(&op)) {
      if (user) {
        OpBuilder builder(user);
        op.getResult(0).replaceAllUsesWith(
            loops.loadWhole(builder, op.getResult(0)));
      }
      op.erase();
    } else if (isOpTriviallyDead(&op)) {
      op.erase();
    } else if (user && !op.getNumRegions() && isMemoryEffectFree(&op) &&
               !isa<tile::ConvertOp>(op) &&
               (!isa<GatherOp>(op) || layers.isMovable(&op))) {
      op.moveBefore(user);
    }
  }
}

namespace {

struct TileLayers : transforms::impl::TileLayersPassBase<TileLayers> {
  using Base::Base;

  void tile(tile::KernelOp kernel) {
    chooseCopiers(kernel, target.getValue());
    Layers layers(kernel);
    ChunkLoops loops(layers);
    SmallVector<scf::ForOp> made;
    for (Block *block : layers.blocks())
      RootGrouper(layers, loops, made).run(*block);
    tile::ScheduleAttr schedule = kernel.getScheduleAttr();
    int64_t own =
        std::min<int64_t>(256, countRegisters(kernel, target.getValue()));
    for (scf::ForOp loop : made)
      ChunkLoops::setWidth(loop, orderChunks(loop, [&](int64_t live) {
                             return chooseWidth(loop, live, schedule, own);
                           }));
    for (Block *block : llvm::reverse(layers.blocks()))
      tidy(*block, layers, loops);
  }

  void runOnOperation() override {
    for (tile::KernelOp kernel : tiledKernels(getOperation()))
      tile(kernel);
  }
};

} // namespace
