// Sums of an item's vector, in a kernel with products.
//
// A vector that a product takes or gives is summed where it lies, in fragments.
// In lanes, it and all that follows from it would be in registers twice.

#include "GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A shorter vector costs few registers in either layout.
static constexpr int64_t shortestInFragments = 24, shortestKept = 16;

/// Whether elementwise ops lead from a vector to a product, in any direction.
static bool isBesideProduct(Value vector) {
  SetVector<Value> found;
  found.insert(vector);
  for (size_t next = 0; next < found.size(); ++next) {
    Value value = found[next];
    if (isa_and_present<phase::SplatOp, arith::ConstantOp>(
            value.getDefiningOp()))
      continue;
    SmallVector<Operation *> ops(value.getUsers());
    ops.push_back(value.getDefiningOp());
    for (Operation *op : ops) {
      if (isa_and_present<tile::MmaOp, phase::OuterAddOp>(op))
        return true;
      if (!op || !(op->hasTrait<OpTrait::Elementwise>() ||
                   isa<tile::NarrowOp, tile::ScaleOp, tile::ShrinkOp>(op)))
        continue;
      for (Value other :
           llvm::concat<Value>(op->getOperands(), op->getResults()))
        if (phase::sizeOf(other.getType()) > 1)
          found.insert(other);
    }
  }
  return false;
}

void GpuEmitter::emitSum(phase::SumOp op) {
  Value input = op->getOperand(0);
  LazyValue array = held(input);
  if (array->origin == Array::Origin::Lanes || !isInFragments(*array) ||
      array->size < shortestInFragments || !op.getType().isF32() ||
      !isBesideProduct(input)) {
    Emitter::emitOp(op);
    // Or its terms might wait in registers through all the products after it.
    if (array->size >= shortestKept && !IrBuilder::isConstant(scalar(op)))
      warp.keep(scalar(op));
    return;
  }
  Fragment totals(numRows);
  for (int64_t tile = 0; 8 * tile < array->size; ++tile)
    for (auto [at, term] : llvm::enumerate(paddedFragmentOf(*array, tile)))
      totals[at / 2] = totals[at / 2] ? code.add(totals[at / 2], term) : term;
  // Not fused, so that all four lanes get the same bits.
  for (Value &total : totals)
    for (int64_t reach : {1, 2})
      total = code.binary<arith::AddFOp>(
          total, warp.shuffle(ShuffleKind::Xor, total, code.i32(reach)));
  bind(op, rowwise(totals));
}
