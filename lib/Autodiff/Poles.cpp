// Decides which products of a derivative could be zero times infinity.

#include "Usage.h"
#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// Whether a factor is a few steps from an op that leaves the finite numbers.
static bool mayHavePole(Value factor, int steps = 4) {
  Operation *op = factor.getDefiningOp();
  if (isa_and_present<math::ExpOp, math::LogOp, math::SqrtOp>(op) ||
      (isa_and_present<arith::DivFOp>(op) &&
       !matchPattern(op->getOperand(1), m_Constant())))
    return true;
  if (op && op->hasAttr(hidesPoles))
    return true;
  return op && steps > 0 &&
         (op->hasTrait<OpTrait::Elementwise>() ||
          isa<SplatOp, ReshapeOp>(op)) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return isFloat(operand.getType()) && mayHavePole(operand, steps - 1);
         });
}

/// Whether zero times `factor`, or over it, is plainly zero.
static bool isHarmless(Value factor, bool divides) {
  auto isSafe = [&](const APFloat &number) {
    return divides ? !number.isZero() && !number.isNaN() : number.isFinite();
  };
  if (APFloat number(0.0f); matchPattern(factor, m_ConstantFloat(&number)))
    return isSafe(number);
  if (DenseFPElementsAttr numbers; matchPattern(factor, m_Constant(&numbers)))
    return llvm::all_of(numbers, isSafe);
  if (auto choice = factor.getDefiningOp<arith::SelectOp>())
    return llvm::all_of(choice->getOperands().drop_front(), [&](Value side) {
      return matchPattern(side, m_Constant()) && isHarmless(side, divides);
    });
  return !divides && isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(
                         factor.getDefiningOp());
}

void autodiff::absorbIfNeeded(Operation *op, unsigned operand, Unused unused) {
  Value factor = op->getOperand(1 - operand);
  bool divides = isa<arith::DivFOp>(op);
  if (!isHarmless(factor, divides) &&
      (unused > Unused::Clipped || divides || mayHavePole(factor)))
    absorb(op, operand, unused);
}
