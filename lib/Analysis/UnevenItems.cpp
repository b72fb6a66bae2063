// Launches whose items take very different times, as a picture's rays do.

#include "phasec/Analysis/UnevenItems.h"

#include "phasec/Analysis/Matrices.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;

/// A shorter loop differs by too little.
static constexpr int64_t shortestUneven = 16;

bool analysis::hasUnevenItems(tile::KernelOp kernel) {
  bool isUneven = false;
  kernel.walk([&](phase::ScanOp scan) {
    isUneven |= scan.getBound() >= shortestUneven &&
                (!scan.getOps<phase::GuardOp>().empty() ||
                 !matchPattern(scan.getCount(), m_Constant()));
  });
  return isUneven && !kernel.getMaxItems();
}

bool analysis::takesItemsFreely(tile::KernelOp kernel) {
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  int64_t weights = bytesOfMatrices(kernel);
  bool isFree = schedule && !schedule.getColumns() && weights &&
                weights <= schedule.getStaged() && hasUnevenItems(kernel);
  kernel.walk([&](Operation *op) {
    // Four warps do a `wgmma` together, and a thread's total depends on which
    // items it gets.
    if (isa<tile::MmaOp>(op))
      isFree &=
          op->getParentOp() != kernel || !schedule || !schedule.getWarpgroups();
    else if (auto write = dyn_cast<phase::ScatterOp>(op))
      isFree &= write.getCombine() == phase::Combine::Set;
    isFree &= !isa<phase::OuterAddOp>(op);
  });
  return isFree;
}
