// sort-groups: runs a launch's items in the order of the weights that they
// choose. Any order is right, but a warp or a SIMD vector runs every product
// that one of its items needs.

#include "phasec/Schedule/Passes.h"

#include "LargeGroups.h"
#include "RayLoops.h"
#include "phasec/Dialect/Plan/Steps.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_SORTGROUPS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Adds the launches that sort a kernel's items. With
/// `copies`, a block keeps to one group.
static void sortItemsOf(const GroupKey &key, GroupCopies *copies,
                        SymbolTable &symbols) {
  tile::KernelOp kernel = key.kernel;
  int64_t items = *kernel.getMaxItems();
  auto createCount = [&](SlotBuilder &builder) {
    IRMapping mapping;
    Block &count = kernel.getCount().front();
    return recompute(builder, count.back().getOperand(0), &count, mapping);
  };
  // For segments, all of a group must lie together. Its items are spread over
  // several counters instead.
  bool hasSegments = copies;
  int64_t groups = key.countGroups();
  int64_t spread = llvm::divideCeilSigned(items, itemsPerCounter * groups);
  auto createGroup = [&](SlotBuilder &builder, Value index) {
    if (!hasSegments)
      return key.create(builder, index);
    GroupKey wider = key;
    int64_t size = groups + 1;
    wider.sizes = size;
    return builder.add(builder.multiply(wider.create(builder, index), spread),
                       builder.remainder(index, spread));
  };
  CountingSort sort = addCountingSort(
      {kernel, key.parts[0].getLoc(), items,
       hasSegments ? (groups + 2) * spread : groups, createCount, createGroup},
      symbols);
  SmallVector<Operation *> steps{sort.counts};
  TensorOp segments;
  if (hasSegments)
    steps.push_back(segments = listSegments(key, sort, spread, symbols));
  llvm::append_range(steps, sort.launches);

  Value index = kernel.getIndex();
  auto uses = llvm::to_vector(llvm::make_pointer_range(index.getUses()));
  SlotBuilder builder(key.parts[0].getLoc(), &kernel.getBody()->front());
  Value item = builder.load(sort.order, index);
  for (OpOperand *use : uses)
    use->set(item);
  if (hasSegments) {
    keepToGroups(kernel, segments, *copies);
    steps.append(copies->addSteps(kernel));
  }

  for (plan::LaunchOp launch : plan::launchesOf(kernel)) {
    plan::repeatWith(launch, std::ssize(steps));
    builder.setInsertionPoint(launch);
    for (Operation *step : steps) {
      StringRef name = SymbolTable::getSymbolName(step);
      if (isa<TensorOp>(step))
        plan::ClearOp::create(builder, name);
      else
        plan::LaunchOp::create(builder, name);
    }
  }
}

namespace {

struct SortGroupsPass : schedule::impl::SortGroupsBase<SortGroupsPass> {
  using Base::Base;

  void runOnOperation() override {
    // The order within a group depends on timing, and with it that of sums.
    if (getOperation()->hasAttr(deterministicName))
      return;
    SymbolTable symbols(getOperation());
    GroupCopies copies(symbols);
    for (auto kernel : llvm::to_vector(getOperation().getOps<tile::KernelOp>()))
      if (std::optional<GroupKey> key = GroupKey::choose(kernel))
        sortItemsOf(*key, segments && canKeepToGroups(*key) ? &copies : nullptr,
                    symbols);
  }
};

} // namespace
