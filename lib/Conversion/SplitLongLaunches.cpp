// split-long-launches: ends a launch at a layer that it stores anyway, where
// its code would outgrow a GPU's instruction cache. Past that it takes twice as
// long.

#include "phasec/Conversion/Passes.h"

#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_SPLITLONGLAUNCHESPASS
#include "Tile/ConversionPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// What an encoding and the loop over items take of the instruction cache.
static constexpr int64_t instructionsBesideLayers = 1192;

/// About what the layers become, for sixteen items a warp.
static int64_t instructionsOf(Operation *op) {
  if (auto product = dyn_cast<tile::MmaOp>(op)) {
    int64_t outputs = sizeOf(product.getType());
    return outputs + outputs * sizeOf(product.getInput().getType()) / 512;
  }
  if (auto write = dyn_cast<ScatterOp>(op))
    return sizeOf(write.getValue().getType()) / 2;
  return isa<arith::AddFOp>(op) ? sizeOf(op->getResult(0).getType()) : 0;
}

namespace {

/// A stored layer, and the ops that follow from its products.
struct Boundary {
  ScatterOp store;
  Value layer;
  DenseSet<Operation *> later;
  int64_t laterInstructions = 0;
};

} // namespace

/// Nothing if the later ops would have to repeat an earlier product.
static std::optional<Boundary> boundaryAt(ScatterOp store,
                                          tile::KernelOp kernel) {
  auto rounding = store.getValue().getDefiningOp<arith::TruncFOp>();
  if (!rounding ||
      !llvm::equal(store.getIndices(), ValueRange(kernel.getIndex())) ||
      tensorOf(store.getSink()).getRole() != Role::Scratch)
    return std::nullopt;
  Boundary boundary{store, rounding.getIn()};
  DenseSet<Operation *> earlier;
  for (Operation &op : *kernel.getBody()) {
    bool isLater = false, needsEarlier = false;
    op.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if ((operand == boundary.layer && isa<tile::MmaOp>(op)) ||
            boundary.later.contains(operand.getDefiningOp()))
          isLater = true;
        else
          needsEarlier |= earlier.contains(operand.getDefiningOp());
    });
    if (isLater && needsEarlier)
      return std::nullopt;
    if (isLater) {
      boundary.later.insert(&op);
      boundary.laterInstructions += instructionsOf(&op);
    } else if (needsEarlier || isa<tile::MmaOp>(op)) {
      earlier.insert(&op);
    }
  }
  return boundary;
}

static std::optional<Boundary> chooseBoundary(tile::KernelOp kernel,
                                              int64_t mostLayerInstructions) {
  int64_t total = 0;
  DenseSet<TensorOp> written;
  for (Operation &op : kernel.getBody()->without_terminator()) {
    total += instructionsOf(&op);
    // Writes to different tensors can be made in any order.
    auto write = dyn_cast<ScatterOp>(op);
    if (write ? !written.insert(tensorOf(write.getSink())).second
              : !isMemoryEffectFree(&op))
      return std::nullopt;
  }
  bool readsOwnWrites = false;
  kernel.walk([&](TableOp table) {
    readsOwnWrites |= written.contains(tensorOf(table));
  });
  if (total <= mostLayerInstructions || readsOwnWrites)
    return std::nullopt;
  // A split that leaves nearly all on one side gains nothing.
  std::optional<Boundary> best;
  int64_t leastExcess = total * 2 / 3;
  for (auto store : kernel.getBody()->getOps<ScatterOp>())
    if (std::optional<Boundary> boundary = boundaryAt(store, kernel))
      if (int64_t excess = std::abs(total - 2 * boundary->laterInstructions);
          excess < leastExcess) {
        leastExcess = excess;
        best = std::move(boundary);
      }
  return best;
}

static void keepWrites(tile::KernelOp kernel,
                       function_ref<bool(Operation *)> keeps) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*kernel.getBody())))
    if (isa<ScatterOp>(op) ? !keeps(&op) : isOpTriviallyDead(&op))
      op.erase();
}

/// Leaves the kernel its earlier ops, and gives a new one with the later.
static tile::KernelOp split(tile::KernelOp kernel, Boundary &boundary,
                            SymbolTable &symbols) {
  IRMapping copies;
  auto rest = cast<tile::KernelOp>(kernel->clone(copies));
  auto [stem, kind] = kernel.getSymName().rsplit('.');
  rest.setSymName((stem + ".more." + kind).str());
  symbols.insert(rest, std::next(kernel->getIterator()));

  auto builder = ImplicitLocOpBuilder::atBlockBegin(boundary.layer.getLoc(),
                                                    rest.getBody());
  Value table = TableOp::create(builder, tensorOf(boundary.store.getSink()));
  Value half = GatherOp::create(builder, table, rest.getIndex());
  copies.lookup(boundary.layer)
      .replaceAllUsesWith(
          arith::ExtFOp::create(builder, boundary.layer.getType(), half));
  DenseSet<Operation *> later;
  for (Operation *op : boundary.later)
    later.insert(copies.lookup(op));
  keepWrites(rest, [&](Operation *write) { return later.contains(write); });
  keepWrites(kernel,
             [&](Operation *write) { return !boundary.later.contains(write); });
  return rest;
}

static void launchAfter(plan::LaunchOp launch, tile::KernelOp rest) {
  int64_t distance = 0;
  for (Operation *step = launch; step; step = step->getNextNode()) {
    distance += isa<plan::LaunchOp, plan::ClearOp>(step);
    if (auto repeat = dyn_cast<plan::RepeatOp>(step);
        repeat && std::cmp_less_equal(distance, repeat.getSteps()))
      repeat.setSteps(repeat.getSteps() + 1);
  }
  OpBuilder builder(launch.getContext());
  builder.setInsertionPointAfter(launch);
  plan::LaunchOp::create(builder, launch.getLoc(), rest.getSymName());
}

namespace {

struct SplitLongLaunches
    : conversion::impl::SplitLongLaunchesPassBase<SplitLongLaunches> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    auto kernels = llvm::to_vector(getOperation().getOps<tile::KernelOp>());
    while (!kernels.empty()) {
      tile::KernelOp kernel = kernels.pop_back_val();
      std::optional<Boundary> boundary = chooseBoundary(
          kernel, target.cachedInstructions - instructionsBesideLayers);
      if (!boundary)
        continue;
      tile::KernelOp rest = split(kernel, *boundary, symbols);
      for (auto program : getOperation().getOps<plan::ProgramOp>())
        for (auto launch : program.getOps<plan::LaunchOp>())
          if (launch.getKernel() == kernel.getSymName())
            launchAfter(launch, rest);
      kernels.append({kernel, rest});
    }
  }
};

} // namespace
