// hoist-padding: sums a row in a loop, and puts the zeros around it afterwards.

#include "phasec/Transforms/Passes.h"

#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/Matchers.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_HOISTPADDINGPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// If `op` only puts zeros around one operand, at the same place in each
/// iteration of `map`, that operand.
static OpOperand *findPadded(Operation *op, MapOp map) {
  if (!isa_and_present<ConcatOp, StackOp, InsertOp>(op) ||
      op->getParentOp() != map)
    return nullptr;
  auto insert = dyn_cast<InsertOp>(op);
  if (insert)
    return insert.getIndex().getParentBlock() != map.getBody() &&
                   matchPattern(insert.getArray(), m_AnyZeroFloat())
               ? &insert.getValueMutable()
               : nullptr;
  auto parts = llvm::make_filter_range(op->getOpOperands(), [](OpOperand &use) {
    return !matchPattern(use.get(), m_AnyZeroFloat());
  });
  return llvm::hasSingleElement(parts) ? &*parts.begin() : nullptr;
}

static void hoistPadding(MapOp map, OpResult sum) {
  OpOperand &term = map.getYield()->getOpOperand(sum.getResultNumber());
  while (OpOperand *padded = findPadded(term.get().getDefiningOp(), map)) {
    OpBuilder builder(map->getNextNode());
    Operation *padding = builder.clone(*padded->getOwner());
    builder.setInsertionPoint(padding);
    for (OpOperand &use : padding->getOpOperands())
      if (matchPattern(use.get(), m_AnyZeroFloat()))
        use.set(createZero(builder, map.getLoc(), use.get().getType()));
    sum.replaceAllUsesWith(padding->getResult(0));
    padding->setOperand(padded->getOperandNumber(), sum);
    sum.setType(padded->get().getType());
    term.set(padded->get());
  }
}

namespace {

struct HoistPadding : transforms::impl::HoistPaddingPassBase<HoistPadding> {
  void runOnOperation() override {
    getOperation().walk([](MapOp map) {
      // The zeros of a short array fold away once its loop is unrolled.
      for (OpResult sum : map.getSummed())
        if (sizeOf(sum.getType()) > transforms::narrowestTiled)
          hoistPadding(map, sum);
    });
  }
};

} // namespace
