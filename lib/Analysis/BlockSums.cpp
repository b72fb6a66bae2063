// The writes that a block's warps sum together, on tensor cores.

#include "phasec/Analysis/BlockSums.h"

#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Tile/ChunkOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using analysis::BlockSum;

bool analysis::usesTensorCores(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return isa<tile::MmaOp, tile::MatmulOp, phase::OuterAddOp>(inner) ||
                       isa<tile::BlockSumOp>(inner) || phase::isGrouped(inner)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool analysis::isSharedGradient(Operation *op) {
  if (auto sum = dyn_cast<tile::BlockSumOp>(op))
    return static_cast<bool>(sum.getColumns());
  return isa<phase::OuterAddOp>(op) && !phase::isGrouped(op);
}

bool analysis::sumsOverBlock(Operation *op) {
  auto write = dyn_cast<phase::ScatterOp>(op);
  if (!write)
    return isa<tile::BlockSumOp>(op) || isSharedGradient(op);
  // A block-tiled kernel sets shared memory aside only for weight gradients.
  if (auto schedule = op->getParentOfType<tile::KernelOp>().getScheduleAttr();
      schedule && schedule.getColumns() &&
      llvm::none_of(write.getValue().getUsers(), isSharedGradient))
    return false;
  phase::TensorOp tensor = phase::tensorOf(write.getSink());
  Type type = write.getValue().getType();
  return write.getCombine() == phase::Combine::Add && phase::isFloat(type) &&
         phase::sizeOf(type) > 8 && phase::sizeOf(type) <= 512 &&
         llvm::all_of(
             write.getIndices(),
             [](Value index) { return matchPattern(index, m_Constant()); }) &&
         (tensor.getRole() == phase::Role::Derived ||
          tensor->hasAttr(phase::holdsGradient));
}

BlockSum BlockSum::of(Operation *op) {
  BlockSum sum;
  auto peel = [](Value operand, Value &vector, Value &unit) {
    auto scale = operand.getDefiningOp<tile::ScaleOp>();
    vector = scale ? scale.getInput() : operand;
    unit = scale ? scale.getUnit() : Value();
  };
  if (auto laid = dyn_cast<tile::BlockSumOp>(op)) {
    peel(laid.getRows(), sum.rows, sum.rowUnit);
    if (laid.getColumns())
      peel(laid.getColumns(), sum.columns, sum.columnUnit);
  } else if (auto outer = dyn_cast<phase::OuterAddOp>(op)) {
    peel(outer.getRows(), sum.rows, sum.rowUnit);
    peel(outer.getColumns(), sum.columns, sum.columnUnit);
  } else {
    peel(cast<phase::ScatterOp>(op).getValue(), sum.rows, sum.rowUnit);
  }
  return sum;
}

int64_t analysis::operandBytes(Operation *op) {
  auto bytesOf = [](Value vector) -> int64_t {
    return vector ? 2 * llvm::alignTo(phase::sizeOf(vector.getType()), 16) : 0;
  };
  BlockSum sum = BlockSum::of(op);
  return bytesOf(sum.rows) + bytesOf(sum.columns);
}

Value analysis::withoutWidening(Value value) {
  while (
      isa_and_present<arith::ExtFOp, phase::ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}
