// Launches whose items take very different times, as a picture's rays do.

#include "phasec/Analysis/UnevenItems.h"

#include "phasec/Analysis/Matrices.h"
#include "phasec/CostModel/Space.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Dialect/Tile/Segments.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;

bool analysis::isUnevenLoop(Operation *op) {
  auto isLong = [](auto loop) {
    return loop && loop.getBound() >= costmodel::shortestUneven;
  };
  return (isLong(dyn_cast<phase::MapOp>(op)) ||
          isLong(dyn_cast<phase::ScanOp>(op))) &&
         (!op->getRegion(0).getOps<phase::GuardOp>().empty() ||
          !matchPattern(op->getOperand(0), m_Constant()));
}

bool analysis::hasUnevenItems(tile::KernelOp kernel) {
  bool isUneven = false;
  kernel.walk([&](Operation *op) { isUneven |= isUnevenLoop(op); });
  return isUneven && !kernel.getMaxItems();
}

bool analysis::takesItemsFreely(tile::KernelOp kernel) {
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  int64_t weights = bytesOfMatrices(kernel);
  bool isFree = schedule && !schedule.getColumns() && weights &&
                weights <= schedule.getStaged() && hasUnevenItems(kernel) &&
                !kernel->hasAttr(tile::segmentsName);
  kernel.walk([&](Operation *op) {
    // Four warps do a `wgmma` together, and a thread's total depends on which
    // items it gets.
    if (isa<tile::MmaOp>(op))
      isFree &=
          op->getParentOp() != kernel || !schedule || !schedule.getWarpgroups();
    else if (auto write = dyn_cast<phase::ScatterOp>(op))
      isFree &= write.getCombine() == phase::Combine::Set;
    else if (auto laid = dyn_cast<tile::WriteOp>(op))
      isFree &= laid.getCombine() == phase::Combine::Set;
    isFree &= !isa<phase::OuterAddOp, tile::BlockSumOp>(op);
  });
  return isFree;
}
