// Where the rows of a kernel's per-sample arrays lie, and how many there can
// be.

#include "Layouts.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

bool schedule::canShareLayout(ScanOp scan) {
  return llvm::any_of(inputsOf(scan), [&](Value input) {
    return isSpread(input) &&
           Loop(input.getDefiningOp()).getLength() == scan.getCount();
  });
}

/// The most scalars of a short scan's array that an item keeps for itself, to
/// spare the scan a second run.
static constexpr int64_t mostKeptWhole = 128;

bool schedule::isSpread(Value array) {
  Operation *op = array.getDefiningOp();
  Loop loop(op);
  if (!loop || array.use_empty() || !isa<KernelOp>(op->getParentOp()) ||
      !llvm::is_contained(loop.getStacked(), array))
    return false;
  if (isSampleMap(op))
    return true;
  bool isLong = loop.getBound() > smallBound && hasSamples(op).value_or(true);
  if (!isLong && loop.isGuarded()) {
    isLong = canShareLayout(cast<ScanOp>(op));
    if (!isLong && sizeOf(array.getType()) <= mostKeptWhole)
      return false;
  }
  return llvm::any_of(array.getUsers(), [&](Operation *user) {
    Operation *reader = op->getBlock()->findAncestorOpInBlock(*user);
    return isa<ExtractOp>(user) && Loop(reader) &&
           (isLong || isSampleMap(reader));
  });
}

bool schedule::needsLayout(Operation *op) {
  return isSampleMap(op) || llvm::any_of(op->getResults(), isSpread);
}

Layouts::Layouts(KernelOp kernel) : members(plan::bundleOf(kernel)) {
  for (Operation &op : *kernel.getBody()) {
    if (!needsLayout(&op))
      continue;
    Layout &layout = add(Loop(&op));
    if (isSampleMap(&op)) {
      layout.isLaunched = true;
      layout.isKept |= !isMemoryEffectFree(&op);
    }
  }
  setCapacities(kernel);
}

int64_t Layouts::getLeastItems() const {
  int64_t least = items;
  for (const Layout &layout : all)
    if (layout.canOverflow)
      least = std::min(least, layout.capacity / layout.bound);
  return least;
}

Layout &Layouts::add(Loop loop) {
  Value count = loop.getCount();
  if (Layout *known = byCount.lookup(count))
    return *known;
  Layout &layout = all.emplace_back();
  layout.count = count;
  if (constantOf(count).value_or(0) > 0)
    layout.stride = constantOf(count);
  layout.bound = layout.stride.value_or(std::max<int64_t>(loop.getBound(), 1));
  if (auto scan = count.getDefiningOp<ScanOp>();
      scan && scan.getTrips() == count)
    layout.parent = byCount.lookup(scan.getCount());
  byCount[count] = &layout;
  return layout;
}

static constexpr int64_t fewMembers = 1 << 14;

void Layouts::setCapacities(KernelOp kernel) {
  tile::PartitionAttr partition = partitionOf(kernel);
  // A kernel that is neither called nor has a report has no way to run fewer
  // items.
  bool runsAll = kernel.getMaxItems() && !kernel.getReport();
  items = kernel.getMaxItems().value_or(partition.getItems()) * members;
  if (!runsAll) {
    // A few given items have room for all their members.
    items = std::min(
        items, std::max(partition.getItems(), members > 1 ? fewMembers : 0));
    for (const Layout &layout : all) {
      // No prefix sum can then leave the range of i32.
      items = std::min<int64_t>(items, INT32_MAX / layout.bound);
      if (layout.stride && layout.isLaunched)
        items = std::min(items, partition.getSamples() / layout.bound);
    }
  }
  items = std::max<int64_t>(items / members, 1) * members;

  for (Layout &layout : all) {
    int64_t most = items * layout.bound;
    if (layout.parent) {
      layout.capacity = std::min(layout.parent->capacity, most);
    } else if (layout.stride || runsAll) {
      layout.capacity = most;
    } else {
      layout.capacity =
          std::clamp(partition.getSamples(), layout.bound * members, most);
      layout.canOverflow = layout.capacity < most;
    }
  }
}
