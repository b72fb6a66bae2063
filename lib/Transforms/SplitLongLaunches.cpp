// split-long-launches: divides a launch whose code would outgrow a GPU's
// instruction cache. Past that it takes twice as long, and ptxas far longer.

#include "phasec/Transforms/Passes.h"

#include "DeadOps.h"
#include "SortTerms.h"
#include "phasec/Analysis/Depths.h"
#include "phasec/Dialect/Plan/Steps.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SPLITLONGLAUNCHESPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;
using namespace phasec::phase;
using namespace phasec::transforms;

/// What an encoding and the loop over items take of the instruction cache.
static constexpr int64_t instructionsBesideLayers = 1192;

/// A wider layer is block-tiled, and so is no more code.
static constexpr int64_t widestUnrolled = 256;

/// About what plain layers become in registers, for sixteen items a warp.
static int64_t instructionsInRegisters(Operation *op) {
  auto widthOf = [](Value array) {
    return std::min(sizeOf(array.getType()), widestUnrolled);
  };
  if (auto product = dyn_cast<tile::MmaOp>(op))
    return widthOf(product) + widthOf(product) *
                                  std::min(sizeOf(product.getInput().getType()),
                                           2 * widestUnrolled) /
                                  512;
  if (auto write = dyn_cast<ScatterOp>(op))
    return widthOf(write.getValue()) / 2;
  return isa<arith::AddFOp>(op) ? widthOf(op->getResult(0)) : 0;
}

/// The same for any layers, in loops over chunks of 128 columns.
static int64_t instructionsWhenTiled(Operation *op) {
  constexpr int64_t product = 400, write = 250, other = 64;
  if (isa<tile::MmaOp>(op))
    return product;
  bool isWrite = isa<ScatterOp>(op);
  if (!isWrite && !isa<GatherOp>(op) && !op->hasTrait<OpTrait::Elementwise>())
    return 0;
  Value array = isWrite ? op->getOperands().back() : op->getResult(0);
  return std::min<int64_t>(sizeOf(array.getType()), 128) *
         (isWrite ? write : other) / 128;
}

/// The writes and the partial sums, by their depths. A write that needs no
/// product goes with the first whose result meets its value.
static SmallVector<std::pair<int64_t, Operation *>> findGoals(Block &body) {
  Depths depths(body);
  SmallVector<std::pair<int64_t, Operation *>> goals;
  for (Operation &op : body.without_terminator()) {
    if (isMemoryEffectFree(&op) && !depths.isPartialSum(&op))
      continue;
    int64_t depth = depths.of(&op);
    if (auto write = dyn_cast<ScatterOp>(op))
      for (Operation *user : write.getValue().getUsers())
        depth = depth ? depth : depths.of(user);
    goals.emplace_back(depth, &op);
  }
  llvm::stable_sort(goals, llvm::less_first());
  return goals;
}

namespace {

/// A cut comes after one of the kernel's goals. The first launch computes what
/// the goals so far need. The second reads what of that follows from a product,
/// and computes the rest again.
class LaunchSplitter {
public:
  explicit LaunchSplitter(tile::KernelOp kernel) : kernel(kernel) {
    for (auto [depth, goal] : findGoals(*kernel.getBody())) {
      need(goal, goals.size());
      goals.push_back(goal);
      depths.push_back(depth);
    }
    for (Operation &op : kernel.getBody()->without_terminator()) {
      bool follows = op.walk([](tile::MmaOp) {
                         return WalkResult::interrupt();
                       }).wasInterrupted();
      for (Value input : valuesUsedBy(&op))
        follows |= lastNeeds.contains(input);
      if (follows)
        for (Value result : op.getResults())
          lastNeeds[result] = 0;
    }
    for (auto [op, write] : firstNeeds)
      for (Value input : valuesUsedBy(op))
        if (auto *found = lastNeeds.find(input); found != lastNeeds.end())
          found->second = std::max(found->second, write);
  }

  /// The last goal of the first launch.
  std::optional<size_t> chooseCut(int64_t cachedInstructions) {
    if (!canReorderWrites())
      return std::nullopt;
    // A cut at a layer that is stored anyway costs next to nothing.
    if (auto cut = bestCut(instructionsInRegisters,
                           cachedInstructions - instructionsBesideLayers, 0))
      return cut;
    if (!kernel.getMaxItems())
      return std::nullopt;
    return bestCut(instructionsWhenTiled, 3 * cachedInstructions / 2,
                   INT64_MAX);
  }

  /// Leaves the kernel its earlier ops, and gives a new one with the later.
  tile::KernelOp split(size_t cut, SymbolTable &symbols) {
    IRMapping copies;
    auto rest = cast<tile::KernelOp>(kernel->clone(copies));
    kernel->getBlock()->getOperations().insertAfter(kernel->getIterator(),
                                                    rest);

    DenseSet<Operation *> early(goals.begin(), goals.begin() + cut + 1);
    for (Value value : crossings(cut)) {
      ScatterOp rounded = storedCopyOf(value, cut);
      ScatterOp store = rounded ? rounded : storeOf(value, symbols);
      early.insert(store);
      TensorOp tensor = tensorOf(store.getSink());
      ImplicitLocOpBuilder builder(value.getLoc(), value.getContext());
      builder.setInsertionPointAfterValue(copies.lookup(value));
      Value row = GatherOp::create(builder, TableOp::create(builder, tensor),
                                   rest.getIndex());
      if (rounded)
        row = arith::ExtFOp::create(
            builder, valueType(shapeOf(row.getType()), builder.getF32Type()),
            row);
      if (row.getType() != value.getType())
        row = SliceOp::create(builder, row, 0, sizeOf(value.getType()));
      copies.lookup(value).replaceAllUsesWith(row);
    }
    for (Operation *goal : goals)
      if (!goal->getNumResults())
        (early.contains(goal) ? copies.lookup(goal) : goal)->erase();
    for (tile::KernelOp half : {kernel, rest})
      transforms::eraseDeadOps(*half.getBody());
    return rest;
  }

private:
  void need(Operation *op, size_t write) {
    SmallVector<Operation *> pending{op};
    while (!pending.empty())
      if (op = pending.pop_back_val();
          op && firstNeeds.insert({op, write}).second)
        for (Value input : valuesUsedBy(op))
          pending.push_back(input.getDefiningOp());
  }

  /// Whether all items can make some writes before any makes the others.
  bool canReorderWrites() {
    DenseMap<TensorOp, bool> onlyAdds;
    auto isOrdered = [&](Operation *op) {
      if (isa<ClaimOp, GuardOp>(op))
        return WalkResult::interrupt();
      auto write = dyn_cast<ScatterOp>(op);
      if (!write && !isa<OuterAddOp>(op))
        return WalkResult::advance();
      bool adds = !write || write.getCombine() == Combine::Add;
      auto [known, isNew] =
          onlyAdds.insert({tensorOf(op->getOperand(0)), adds});
      return isNew || (adds && known->second) ? WalkResult::advance()
                                              : WalkResult::interrupt();
    };
    auto isWritten = [&](TableOp table) {
      return onlyAdds.contains(tensorOf(table)) ? WalkResult::interrupt()
                                                : WalkResult::advance();
    };
    return llvm::none_of(goals,
                         [&](Operation *write) {
                           return (write->getNumResults() &&
                                   !isMemoryEffectFree(write)) ||
                                  write->walk(isOrdered).wasInterrupted();
                         }) &&
           !kernel.walk(isWritten).wasInterrupted();
  }

  bool crosses(Value value, size_t cut) const {
    return cut < lastNeeds.lookup(value) &&
           firstNeeds.lookup(value.getDefiningOp()) <= cut;
  }

  /// Arithmetic on values that cross in `f32` is done again.
  SmallVector<Value> crossings(size_t cut) const {
    SmallVector<Value> all;
    for (Value value : lastNeeds.keys()) {
      if (!crosses(value, cut))
        continue;
      Operation *op = value.getDefiningOp();
      if (isa<tile::MmaOp>(op) || op->getNumRegions() ||
          llvm::any_of(op->getOperands(), [&](Value operand) {
            return lastNeeds.contains(operand) &&
                   (!crosses(operand, cut) || storedCopyOf(operand, cut));
          }))
        all.push_back(value);
    }
    return all;
  }

  bool setsOwnRow(Operation *op) const {
    auto store = dyn_cast<ScatterOp>(op);
    return store && op->getParentOp() == kernel &&
           store.getCombine() == Combine::Set &&
           llvm::equal(store.getIndices(), op->getBlock()->getArguments()) &&
           tensorOf(store.getSink()).getRole() == Role::Scratch;
  }

  /// An earlier write of its `f16`, if later ops would only round it anyway.
  ScatterOp storedCopyOf(Value value, size_t cut) const {
    ScatterOp found;
    auto look = [&](Operation *rounding) {
      if (!isa<arith::TruncFOp>(rounding))
        return;
      for (Operation *user : rounding->getUsers())
        if (setsOwnRow(user) && firstNeeds.lookup(user) <= cut)
          found = cast<ScatterOp>(user);
    };
    for (Operation *user : value.getUsers()) {
      Operation *outer = value.getParentBlock()->findAncestorOpInBlock(*user);
      if (firstNeeds.lookup(outer) > cut && !isa<tile::MmaOp>(user))
        return nullptr;
      look(user);
      // A stored row may have zeros after the layer.
      if (isa<ConcatOp>(user) && user->getOperand(0) == value &&
          user->getOperand(1).getDefiningOp<arith::ConstantOp>())
        llvm::for_each(user->getUsers(), look);
    }
    return found;
  }

  /// Of the cuts that leave each launch a fair part, the one that stores least.
  std::optional<size_t> bestCut(int64_t (*instructionsOf)(Operation *),
                                int64_t limit, int64_t mostStored) const {
    SmallVector<int64_t> sizes(goals.size());
    for (auto [op, write] : firstNeeds)
      sizes[write] += instructionsOf(op);
    int64_t total = llvm::sum_of(sizes), earlier = 0;
    std::optional<size_t> best;
    std::pair<int64_t, int64_t> least(mostStored, INT64_MAX);
    for (size_t cut = 0; total > limit && cut < goals.size(); ++cut) {
      earlier += sizes[cut];
      int64_t excess = std::abs(total - 2 * earlier), stored = 0;
      if (excess >= total * 2 / 3)
        continue;
      // The goals of one depth share a loop, and most of what it reads.
      if (mostStored && depths[cut] == depths[cut + 1])
        continue;
      for (Value value : crossings(cut))
        stored += storedCopyOf(value, cut) ? 0 : sizeOf(value.getType());
      if (std::pair(stored, excess) < least) {
        least = {stored, excess};
        best = cut;
      }
    }
    return best;
  }

  /// A value that also crosses another cut has one already.
  ScatterOp storeOf(Value value, SymbolTable &symbols) {
    for (Operation *user : value.getUsers())
      if (setsOwnRow(user) && tensorOf(user->getOperand(0)).getColumnar())
        return cast<ScatterOp>(user);
    OpBuilder outer(value.getContext());
    auto tensor =
        TensorOp::create(outer, value.getLoc(), Role::Scratch,
                         (kernel.getSymName() + ".passed").str(),
                         stackedType(value.getType(), *kernel.getMaxItems()));
    tensor.setColumnar(true);
    symbols.insert(tensor, kernel->getIterator());
    ImplicitLocOpBuilder builder(value.getLoc(), value.getContext());
    builder.setInsertionPointAfterValue(value);
    return ScatterOp::create(builder, Combine::Set,
                             SinkOp::create(builder, tensor), kernel.getIndex(),
                             value);
  }

  tile::KernelOp kernel;
  SmallVector<Operation *> goals;
  SmallVector<int64_t> depths;
  /// The first goal that needs each op.
  llvm::MapVector<Operation *, size_t> firstNeeds;
  /// For each value that follows from a product, the last of its users' such.
  llvm::MapVector<Value, size_t> lastNeeds;
};

} // namespace

static void launchAfter(plan::LaunchOp launch, tile::KernelOp rest) {
  plan::repeatWith(launch, 1);
  OpBuilder builder(launch.getContext());
  builder.setInsertionPointAfter(launch);
  plan::LaunchOp::create(builder, launch.getLoc(), rest.getSymName());
}

namespace {

struct SplitLongLaunches
    : transforms::impl::SplitLongLaunchesPassBase<SplitLongLaunches> {
  using Base::Base;

  /// Adds the launches that the kernel becomes, in order.
  void split(tile::KernelOp kernel, SymbolTable &symbols,
             SmallVectorImpl<tile::KernelOp> &parts) {
    LaunchSplitter splitter(kernel);
    std::optional<size_t> cut = splitter.chooseCut(target.cachedInstructions);
    if (!cut)
      return parts.push_back(kernel);
    tile::KernelOp rest = splitter.split(*cut, symbols);
    split(kernel, symbols, parts);
    split(rest, symbols, parts);
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto kernel :
         llvm::to_vector(getOperation().getOps<tile::KernelOp>())) {
      SmallVector<tile::KernelOp> parts;
      if (!kernel.getBody()->getOps<tile::MmaOp>().empty()) {
        sortTermsByDepth(*kernel.getBody());
        split(kernel, symbols, parts);
      }
      auto [stem, kind] = kernel.getSymName().rsplit('.');
      for (size_t number = parts.size(); number-- > 1;) {
        std::string suffix = number > 1 ? std::to_string(number) : "";
        parts[number].setSymName((stem + ".more" + suffix + "." + kind).str());
        symbols.insert(parts[number]);
        for (plan::LaunchOp launch : plan::launchesOf(kernel))
          launchAfter(launch, parts[number]);
      }
    }
  }
};

} // namespace
