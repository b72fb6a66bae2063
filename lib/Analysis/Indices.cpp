// How large an index can be.

#include "phasec/Analysis/Indices.h"

#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace phasec;

/// As an unsigned number, so that what may wrap round or be negative has this.
static constexpr uint64_t unknownIndex = UINT32_MAX;

static uint64_t largestIndex(Value index, int depth) {
  if (std::optional<int64_t> known = getConstantIntValue(index))
    return static_cast<uint32_t>(*known);
  if (auto argument = dyn_cast<BlockArgument>(index)) {
    Operation *owner = argument.getOwner()->getParentOp();
    uint64_t count = 0;
    if (auto kernel = dyn_cast<tile::KernelOp>(owner))
      count = kernel.getMaxItems().value_or(0);
    else if (auto map = dyn_cast<phase::MapOp>(owner))
      count = map.getBound();
    return count ? count - 1 : unknownIndex;
  }
  Operation *op = index.getDefiningOp();
  if (!depth || !isa<arith::AddIOp, arith::MulIOp, arith::DivUIOp>(op))
    return unknownIndex;
  uint64_t left = largestIndex(op->getOperand(0), depth - 1),
           right = largestIndex(op->getOperand(1), depth - 1);
  if (isa<arith::DivUIOp>(op))
    return right && getConstantIntValue(op->getOperand(1)) ? left / right
                                                           : unknownIndex;
  return std::min(isa<arith::AddIOp>(op) ? left + right : left * right,
                  unknownIndex);
}

bool analysis::isBelow(Value index, int64_t size) {
  return std::cmp_less(largestIndex(index, /*depth=*/4), size);
}
