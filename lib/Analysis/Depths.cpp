// How far along a block's chains of products each of its ops is.

#include "phasec/Analysis/Depths.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;

SetVector<Value> analysis::valuesUsedBy(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

Depths::Depths(Block &block) {
  for (Operation &op : block) {
    int64_t depth = 0;
    for (Value input : valuesUsedBy(&op))
      depth = std::max(depth, of(input.getDefiningOp()));
    depths[&op] = depth + isa<tile::MmaOp>(op);
  }
}

bool Depths::isPartialSum(Operation *op) const {
  // One product away from what is stored, it is a layer being computed again.
  if (!isa<arith::AddFOp, arith::SubFOp>(op) || of(op) < 2 ||
      !op->hasOneUse() ||
      phase::sizeOf(op->getResult(0).getType()) < tile::narrowestTiled)
    return false;
  Operation *user = *op->user_begin();
  return isa<arith::AddFOp, arith::SubFOp>(user) && of(user) > of(op);
}
