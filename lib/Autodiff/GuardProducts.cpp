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

static void guardResult(Operation *product, Value absorbing) {
  ImplicitLocOpBuilder builder(product->getLoc(), product->getNextNode());
  Value result = product->getResult(0);
  Value zero = createZero(builder, product->getLoc(), result.getType());
  Value counts = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                                       absorbing, zero);
  auto guarded = arith::SelectOp::create(builder, counts, result, zero);
  result.replaceAllUsesExcept(guarded, guarded);
}

/// A matrix unit cannot guard each of its products.
static void keepFinite(OpOperand &vector) {
  Operation *outer = vector.getOwner();
  ImplicitLocOpBuilder builder(outer->getLoc(), outer);
  auto type = cast<ShapedType>(vector.get().getType());
  Value size = math::AbsFOp::create(builder, vector.get());
  Value infinity = arith::ConstantOp::create(
      builder, DenseElementsAttr::get(type, float{INFINITY}));
  Value finite =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, size, infinity);
  vector.set(
      arith::SelectOp::create(builder, finite, vector.get(),
                              createZero(builder, outer->getLoc(), type)));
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
        else
          guardResult(op, op->getOperand(number));
      }
      op->removeAttr(absorbsName);
    });
  }
};
} // namespace
