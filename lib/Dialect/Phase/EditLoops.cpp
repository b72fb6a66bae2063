// Changes to loops that MLIR cannot make in place.

#include "phasec/Dialect/Phase/EditLoops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

std::unique_ptr<Block> phase::takeBody(Operation *loop) {
  Region &region = loop->getRegion(0);
  return std::unique_ptr<Block>(region.getBlocks().remove(region.front()));
}

ScanOp phase::carryAlso(ScanOp scan, ValueRange inits, ValueRange nexts) {
  SmallVector<Value> all(scan.getInits());
  size_t numCarried = all.size();
  llvm::append_range(all, inits);
  scan.getYield()->insertOperands(numCarried, nexts);
  for (Value init : inits)
    scan.getBody()->addArgument(init.getType(), scan.getLoc());
  OpBuilder builder(scan);
  ScanOp wider =
      createScan(builder, scan.getLoc(), scan.getCount(), scan.getBound(), all,
                 scan.getReverse(), takeBody(scan));
  wider->setDiscardableAttrs(scan->getDiscardableAttrDictionary());
  scan.getFinals().replaceAllUsesWith(wider.getFinals().take_front(numCarried));
  scan.getStacked().replaceAllUsesWith(wider.getStacked());
  scan.getTrips().replaceAllUsesWith(wider.getTrips());
  scan.erase();
  return wider;
}
