// sort-groups: runs a launch's items in the order of the weights that they
// choose. Any order is right, but a warp or a SIMD vector runs every product
// that one of its items needs.

#include "phasec/Schedule/Passes.h"

#include "CountingSort.h"
#include "GroupKeys.h"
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

/// Adds the launches that sort a kernel's items, as far as `max_items`.
static void sortItemsOf(const GroupKey &key, SymbolTable &symbols) {
  tile::KernelOp kernel = key.kernel;
  int64_t items = *kernel.getMaxItems();
  auto createCount = [&](SlotBuilder &builder) {
    IRMapping copies;
    Block &count = kernel.getCount().front();
    return recompute(builder, count.back().getOperand(0), &count, copies);
  };
  CountingSort sort = addCountingSort({kernel, key.parts[0].getLoc(), items,
                                       key.countGroups(), createCount,
                                       [&](SlotBuilder &builder, Value index) {
                                         return key.create(builder, index);
                                       }},
                                      symbols);

  Value index = kernel.getIndex();
  auto uses = llvm::to_vector(llvm::make_pointer_range(index.getUses()));
  SlotBuilder builder(key.parts[0].getLoc(), &kernel.getBody()->front());
  Value isSorted = builder.less(index, builder.index(items));
  Value item = arith::SelectOp::create(builder, isSorted,
                                       builder.load(sort.order, index), index);
  for (OpOperand *use : uses)
    use->set(item);

  for (plan::LaunchOp step : plan::launchesOf(kernel)) {
    plan::repeatWith(step, 1 + std::ssize(sort.launches));
    builder.setInsertionPoint(step);
    plan::ClearOp::create(builder, sort.counts.getSymName());
    for (tile::KernelOp launch : sort.launches)
      plan::LaunchOp::create(builder, launch.getSymName());
  }
}

namespace {

struct SortGroupsPass : schedule::impl::SortGroupsBase<SortGroupsPass> {
  void runOnOperation() override {
    // The order within a group depends on timing, and with it that of sums.
    if (getOperation()->hasAttr(deterministicName))
      return;
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<tile::KernelOp>()))
      if (std::optional<GroupKey> key = GroupKey::choose(kernel))
        sortItemsOf(*key, symbols);
  }
};

} // namespace
