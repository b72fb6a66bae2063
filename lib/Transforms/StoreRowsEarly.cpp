// store-rows-early: stores each row of a loop's result in the iteration that
// makes it.

#include "phasec/Transforms/Passes.h"

#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_STOREROWSEARLYPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A smaller array waits in registers at little cost, and a shorter row is less
/// than a request to memory.
static constexpr int64_t smallestStoredEarly = 64, shortestEarlyRow = 8;

/// What an iteration gives as its own row of `array`, or null. A gradient has
/// its rows in a sum, each among zeros.
static Value rowOfIteration(MapOp map, OpResult array) {
  Value given = map.getYield()->getOperand(array.getResultNumber());
  if (array.getResultNumber() < map.getNumStacked())
    return given;
  auto insert = given.getDefiningOp<InsertOp>();
  return insert && insert.getIndex() == map.getIndex() &&
                 matchPattern(insert.getArray(), m_PosZeroFloat())
             ? insert.getValue()
             : Value();
}

static void storeEarly(ScatterOp write) {
  Value array = write.getValue();
  auto wrapper = array.getDefiningOp<StackOp>();
  if (wrapper && wrapper->getNumOperands() == 1 && wrapper->hasOneUse())
    array = wrapper->getOperand(0);
  auto map = array.getDefiningOp<MapOp>();
  if (!map || map->getBlock() != write->getBlock() || !map.runsInFull() ||
      !array.hasOneUse() || !getElementTypeOrSelf(array).isF32() ||
      sizeOf(array.getType()) < smallestStoredEarly ||
      std::cmp_not_equal(shapeOf(array.getType())[0], map.getBound()))
    return;
  Value row = rowOfIteration(map, cast<OpResult>(array));
  if (!row || sizeOf(row.getType()) < shortestEarlyRow)
    return;
  ImplicitLocOpBuilder builder(write.getLoc(), map.getYield());
  SmallVector<Value> indices(write.getIndices());
  if (array != write.getValue())
    indices.push_back(createIndex(builder, write.getLoc(), 0));
  indices.push_back(map.getIndex());
  ScatterOp::create(builder, Combine::Set,
                    SinkOp::create(builder, tensorOf(write.getSink())), indices,
                    row);
  write.erase();
}

namespace {

struct StoreRowsEarly
    : transforms::impl::StoreRowsEarlyPassBase<StoreRowsEarly> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>())
      for (auto write : llvm::to_vector(kernel.getBody()->getOps<ScatterOp>()))
        if (write.getCombine() == Combine::Set &&
            tensorOf(write.getSink()).getColumnar() &&
            llvm::equal(write.getIndices(), ValueRange(kernel.getIndex())))
          storeEarly(write);
  }
};

} // namespace
