// phase-guard-products: replaces the attribute `absorbs` by selects.

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/Ops.h"

#include <cmath>

namespace phasec::autodiff {
#define GEN_PASS_DEF_GUARDPRODUCTS
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

static Value filled(ImplicitLocOpBuilder &builder, Value like, float number) {
  TypedAttr value = builder.getF32FloatAttr(number);
  if (auto array = dyn_cast<ShapedType>(like.getType()))
    value = DenseElementsAttr::get(array, value);
  return arith::ConstantOp::create(builder, value);
}

/// Guards the operand and not the result, so that a sum can still be fused with
/// the product.
static void keepHarmless(OpOperand &factor, Value absorbing) {
  Operation *product = factor.getOwner();
  ImplicitLocOpBuilder builder(product->getLoc(), product);
  Value zero = createZero(builder, product->getLoc(), absorbing.getType());
  Value counts = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                                       absorbing, zero);
  Value harmless =
      isa<arith::DivFOp>(product) ? filled(builder, absorbing, 1) : zero;
  factor.set(arith::SelectOp::create(builder, counts, factor.get(), harmless));
}

/// A matrix unit cannot guard each of its products.
static void keepFinite(OpOperand &vector) {
  Operation *outer = vector.getOwner();
  ImplicitLocOpBuilder builder(outer->getLoc(), outer);
  Value value = vector.get(), size = math::AbsFOp::create(builder, value);
  Value finite = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, size,
                                       filled(builder, value, INFINITY));
  vector.set(arith::SelectOp::create(builder, finite, value,
                                     filled(builder, value, 0)));
}

namespace {
struct GuardProductsPass
    : autodiff::impl::GuardProductsBase<GuardProductsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!op->hasAttr(absorbsName))
        return;
      for (unsigned number = 0; number < op->getNumOperands(); ++number) {
        if (absorption(op, number) == Unused::Nothing)
          continue;
        if (isa<OuterAddOp>(op))
          keepFinite(op->getOpOperand(number == 1 ? 2 : 1));
        else if (!isa<LinearOp>(op))
          keepHarmless(op->getOpOperand(1 - number), op->getOperand(number));
      }
      op->removeAttr(absorbsName);
    });
  }
};
} // namespace
