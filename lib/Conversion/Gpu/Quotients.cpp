// Correctly rounded quotients and roots, by Newton's steps.

#include "Quotients.h"

#include "Warp.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// `x - a * b`, rounded once.
static Value residual(IrBuilder &code, Value x, Value a, Value b) {
  return code.residual(code.fold<arith::NegFOp>(a), b, x);
}

/// Zeros and infinities make a residual NaN, and need no correction.
static Value unlessNan(IrBuilder &code, Value corrected, Value approximate) {
  return code.select(
      code.compare(arith::CmpFPredicate::ORD, corrected, corrected), corrected,
      approximate);
}

Value conversion::roundedQuotient(IrBuilder &code, Value x, Value y) {
  Value rough, inverse;
  if (APFloat known(0.0f); matchPattern(y, m_ConstantFloat(&known))) {
    rough = inverse = code.f32(1 / known.convertToFloat());
    if (known.getExactInverse(nullptr))
      return code.mul(x, inverse);
  } else {
    rough = approximate(code, simt::Function::Reciprocal, y);
    inverse = code.fma(residual(code, code.f32(1), y, rough), rough, rough);
  }
  Value quotient = code.mul(x, inverse);
  Value corrected = code.fma(residual(code, x, y, quotient), inverse, quotient);
  return unlessNan(code, corrected, code.mul(x, rough));
}

Value conversion::roundedRoot(IrBuilder &code, Value x) {
  Value inverse = approximate(code, simt::Function::Rsqrt, x);
  Value root = approximate(code, simt::Function::Sqrt, x);
  Value miss = residual(code, x, root, root);
  return unlessNan(code, code.fma(miss, code.mul(inverse, code.f32(0.5)), root),
                   root);
}
