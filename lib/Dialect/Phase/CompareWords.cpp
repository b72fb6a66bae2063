// Compares a fraction that was made from a word's leading bits, such as a
// random number, without making it.

#include "Rewrites.h"

#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace phasec;

/// An `f32` holds so many bits exactly.
static constexpr unsigned exactBits = 24;

Value phase::compareWords(arith::CmpFOp compare) {
  using Is = arith::CmpFPredicate;
  Value word;
  APInt dropped;
  APFloat divisor(0.0f), limit(0.0f);
  auto leadingBits =
      m_Op<arith::ShRUIOp>(matchers::m_Any(&word), m_ConstantInt(&dropped));
  if (!matchPattern(compare.getLhs(),
                    m_Op<arith::DivFOp>(m_Op<arith::UIToFPOp>(leadingBits),
                                        m_ConstantFloat(&divisor))) ||
      !matchPattern(compare.getRhs(), m_ConstantFloat(&limit)) ||
      dropped.getBitWidth() != 32 || dropped != 32 - exactBits ||
      !divisor.isExactlyValue(1 << exactBits) ||
      !llvm::is_contained({Is::OLT, Is::OLE, Is::OGT, Is::OGE},
                          compare.getPredicate()))
    return {};
  bool isBelow = llvm::is_contained({Is::OLT, Is::OLE}, compare.getPredicate());
  double scaled = std::ldexp(limit.convertToDouble(), exactBits);
  // The least of the leading bits that are not below.
  double first = llvm::is_contained({Is::OLT, Is::OGE}, compare.getPredicate())
                     ? std::ceil(scaled)
                     : std::floor(scaled) + 1;
  if (!(first > 0 && first < (1 << exactBits)))
    return {};
  ImplicitLocOpBuilder builder(compare.getLoc(), compare);
  TypedAttr bound = builder.getIntegerAttr(
      builder.getI32Type(), APInt(32, uint64_t(first) << (32 - exactBits)));
  if (auto array = dyn_cast<ShapedType>(word.getType()))
    bound = DenseElementsAttr::get(array, Attribute(bound));
  return arith::CmpIOp::create(
      builder, isBelow ? arith::CmpIPredicate::ult : arith::CmpIPredicate::uge,
      word, arith::ConstantOp::create(builder, bound));
}
