// Reads and writes what is known of an op's accuracy.

#include "phasec/Dialect/Phase/Accuracy.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <numbers>

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

bool phase::isReducedAngle(Value angle) {
  using matchers::m_Any;
  Value turns, same;
  APFloat half(0.0f), turn(0.0f);
  auto nearest = m_Op<math::FloorOp>(
      m_Op<arith::AddFOp>(m_Any(&same), m_ConstantFloat(&half)));
  return matchPattern(angle, m_Op<arith::MulFOp>(
                                 m_Op<arith::SubFOp>(m_Any(&turns), nearest),
                                 m_ConstantFloat(&turn))) &&
         turns == same && half.isExactlyValue(0.5) &&
         std::abs(turn.convertToFloat()) <= 2 * std::numbers::pi_v<float>;
}

Unused phase::absorption(Operation *op, unsigned operand) {
  auto levels = op->getAttrOfType<DenseI8ArrayAttr>(absorbsName);
  return levels && operand < levels.size()
             ? static_cast<Unused>(levels[operand])
             : Unused::Nothing;
}

void phase::absorb(Operation *op, unsigned operand, Unused unused) {
  if (unused <= absorption(op, operand))
    return;
  SmallVector<int8_t> levels;
  for (unsigned each = 0; each < op->getNumOperands(); ++each)
    levels.push_back(
        static_cast<int8_t>(each == operand ? unused : absorption(op, each)));
  op->setAttr(absorbsName, DenseI8ArrayAttr::get(op->getContext(), levels));
}
