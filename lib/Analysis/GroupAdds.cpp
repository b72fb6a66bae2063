// Adds that a group of neighbouring items all make to one row.

#include "phasec/Analysis/GroupAdds.h"

#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace phasec;

/// A smaller group saves too few writes to pay for its shuffles.
static constexpr int64_t smallestGroup = 4;

static bool runsForAllAlike(Operation *op) {
  return isa<phase::MapOp>(op) && matchPattern(op->getOperand(0), m_Constant());
}

/// The largest power of two, up to `most`, such that the items from each of its
/// multiples to the next have the same value.
static int64_t itemsAlike(Value value, tile::KernelOp kernel, int64_t most,
                          int depth = 8) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return runsForAllAlike(value.getParentBlock()->getParentOp()) ? most : 1;
  APInt divisor;
  if (isa<arith::DivUIOp>(op) && op->getOperand(0) == kernel.getIndex() &&
      matchPattern(op->getOperand(1), m_ConstantInt(&divisor)))
    return std::gcd<int64_t>(divisor.getZExtValue(), most);
  if (!depth || op->getNumRegions() || !isMemoryEffectFree(op))
    return 1;
  for (Value operand : op->getOperands())
    if (most > 1)
      most = itemsAlike(operand, kernel, most, depth - 1);
  return most;
}

int64_t analysis::groupOfAdd(Operation *op) {
  auto add = dyn_cast<phase::ScatterOp>(op);
  if (!add || add.getCombine() != phase::Combine::Add ||
      !phase::contentsOf(add.getSink()).getElementType().isF32() ||
      llvm::all_of(add.getIndices(), [](Value index) {
        return matchPattern(index, m_Constant());
      }))
    return 0;
  auto kernel = op->getParentOfType<tile::KernelOp>();
  for (Operation *outer = op->getParentOp(); outer != kernel;
       outer = outer->getParentOp())
    if (!runsForAllAlike(outer))
      return 0;
  int64_t items = kernel.getScheduleAttr().getWidth();
  for (Value index : add.getIndices())
    items = itemsAlike(index, kernel, items);
  return items < smallestGroup ? 0 : items;
}
