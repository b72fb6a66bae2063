// Emits one element of an elementwise op. LLVM would call a library for the
// transcendental functions, so they are expanded here, to about one part in
// 10^7.

#include "Emitter.h"

#include "phasec/Dialect/Phase/Accuracy.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using Is = arith::CmpFPredicate;
using std::numbers::pi;

/// The polynomial whose coefficient of `x^k` is `term(k)`, for `k < terms`.
static Value series(IrBuilder &code, Value x, int terms,
                    function_ref<double(int)> term) {
  Value sum = code.f32(term(terms - 1));
  for (int k = terms - 2; k >= 0; --k)
    sum = code.fma(sum, x, code.f32(term(k)));
  return sum;
}

static Value nearestWhole(IrBuilder &code, Value x) {
  return code.create<math::RoundEvenOp>(x);
}

/// `x - count * period`, with the period good to twice the bits of an `f32`.
static Value subtractMultiple(IrBuilder &code, Value x, Value count,
                              double period) {
  double high = static_cast<float>(period);
  x = code.residual(count, code.f32(-high), x);
  return code.fma(count, code.f32(high - period), x);
}

Value conversion::withoutTurns(IrBuilder &code, Operation *op, Value x) {
  if (phase::isReducedAngle(op->getOperand(0)))
    return x;
  Value turns = nearestWhole(code, code.mul(x, code.f32(0.5 / pi)));
  return subtractMultiple(code, x, turns, 2 * pi);
}

static Value expandExp(IrBuilder &code, Value x) {
  // Past these, the result is infinite or zero. A NaN passes through.
  Value high = code.f32(89), low = code.f32(-104);
  x = code.select(code.compare(Is::OGT, x, high), high, x);
  x = code.select(code.compare(Is::OLT, x, low), low, x);
  Value n = nearestWhole(code, code.mul(x, code.f32(std::numbers::log2e)));
  Value result = series(code, subtractMultiple(code, x, n, std::numbers::ln2),
                        8, [](int k) { return 1 / std::tgamma(k + 1); });
  // Adding 1.5 * 2^23 leaves a whole number in the low bits. 2^n is applied in
  // two halves, since it may itself be out of range.
  Value exponent =
      code.add(code.convert<arith::BitcastOp>(code.add(n, code.f32(0x1.8p23)),
                                              code.builder.getI32Type()),
               -0x4b400000);
  Value half = code.binary<arith::ShRSIOp>(exponent, code.i32(1));
  for (Value part : {half, code.sub(exponent, half)})
    result = code.mul(result, code.convert<arith::BitcastOp>(
                                  code.mul(code.add(part, 127), 1 << 23),
                                  code.builder.getF32Type()));
  return result;
}

static Value expandLog(IrBuilder &code, Value x) {
  // x = m * 2^e, with m between the square roots of a half and of two.
  Type f32 = code.builder.getF32Type();
  Value bits = code.convert<arith::BitcastOp>(x, code.builder.getI32Type());
  Value e =
      code.binary<arith::ShRSIOp>(code.add(bits, -0x3f3504f3), code.i32(23));
  Value m =
      code.convert<arith::BitcastOp>(code.sub(bits, code.mul(e, 1 << 23)), f32);
  Value one = code.f32(1), infinity = code.f32(INFINITY);
  Value s = code.binary<arith::DivFOp>(code.sub(m, one), code.add(m, one));
  Value result = code.fma(
      code.convert<arith::SIToFPOp>(e, f32), code.f32(std::numbers::ln2),
      code.mul(s, series(code, code.mul(s, s), 5,
                         [](int k) { return 2.0 / (2 * k + 1); })));
  result = code.select(code.compare(Is::OEQ, x, infinity), infinity, result);
  result = code.select(code.compare(Is::OEQ, x, code.f32(0)),
                       code.f32(-INFINITY), result);
  return code.select(code.compare(Is::ULT, x, code.f32(0)), code.f32(NAN),
                     result);
}

/// sin(x + turn * pi), for a turn of 0 or a half. An `f32` must hold the number
/// of half turns in `x`.
static Value expandSine(IrBuilder &code, Value x, double turn) {
  Value n = nearestWhole(code, code.fma(x, code.f32(1 / pi), code.f32(turn)));
  Value r = subtractMultiple(code, x, code.sub(n, code.f32(turn)), pi);
  // Far from zero nothing is left of the angle, and the series would diverge.
  r = code.select(
      code.compare(Is::OGT, code.fold<math::AbsFOp>(r), code.f32(2)),
      code.f32(0), r);
  Value result = code.mul(r, series(code, code.mul(r, r), 7, [](int k) {
                            return (k % 2 ? -1 : 1) / std::tgamma(2 * k + 2);
                          }));
  Value half = code.mul(n, code.f32(0.5));
  return code.select(code.compare(Is::OEQ, half, nearestWhole(code, half)),
                     result, code.fold<arith::NegFOp>(result));
}

using Divide = function_ref<Value(Value, Value)>;

/// tanh(x), given exp(2x). Near zero the quotient would cancel.
static Value expandTanh(IrBuilder &code, Value x, Value exp2x, Divide divide) {
  Value one = code.f32(1), square = code.mul(x, x);
  Value far = code.fma(divide(one, code.add(exp2x, one)), code.f32(-2), one);
  Value near = code.mul(x, series(code, square, 3, [](int k) {
                          return k == 0 ? 1 : k == 1 ? -1.0 / 3 : 2.0 / 15;
                        }));
  return code.select(code.compare(Is::OLT, square, code.f32(0.01)), near, far);
}

static Value expandAtan2(IrBuilder &code, Value y, Value x, Divide divide) {
  Value zero = code.f32(0), one = code.f32(1);
  Value across = code.fold<math::AbsFOp>(x), up = code.fold<math::AbsFOp>(y);
  Value steep = code.compare(Is::OGT, up, across);
  Value t =
      divide(code.select(steep, across, up), code.select(steep, up, across));
  t = code.select(code.compare(Is::OEQ, up, across),
                  code.orZero(code.compare(Is::ONE, up, zero), one), t);
  Value folded = code.compare(Is::OGT, t, code.f32(std::tan(pi / 8)));
  t = code.select(folded, divide(code.sub(t, one), code.add(t, one)), t);
  Value angle =
      code.fma(t,
               series(code, code.mul(t, t), 8,
                      [](int k) { return (k % 2 ? -1.0 : 1.0) / (2 * k + 1); }),
               code.orZero(folded, code.f32(pi / 4)));
  angle = code.select(steep, code.sub(code.f32(pi / 2), angle), angle);
  Value behind =
      code.compare(arith::CmpIPredicate::slt,
                   code.convert<arith::BitcastOp>(x, code.builder.getI32Type()),
                   code.i32(0));
  angle = code.select(behind, code.sub(code.f32(pi), angle), angle);
  return code.binary<math::CopySignOp>(angle, y);
}

template <typename Convert>
static Value saturate(IrBuilder &code, Value x, double lowest, double limit) {
  Value whole = code.convert<Convert>(
      code.orZero(code.both(code.compare(Is::OGT, x, code.f32(lowest)),
                            code.compare(Is::OLT, x, code.f32(limit))),
                  x),
      code.builder.getI32Type());
  if (lowest != 0)
    whole = code.select(code.compare(Is::OLE, x, code.f32(lowest)),
                        code.i32(static_cast<int64_t>(lowest)), whole);
  return code.select(code.compare(Is::OGE, x, code.f32(limit)),
                     code.i32(static_cast<int64_t>(limit) - 1), whole);
}

/// The same op on machine values.
static Value repeat(IrBuilder &code, Operation *op, ArrayRef<Value> operands,
                    Type element) {
  SmallVector<Value, 3> unified(operands);
  code.unify(unified);
  OperationState state(code.loc, op->getName());
  state.addOperands(unified);
  state.addTypes(IrBuilder::like(unified[0], element));
  state.propertiesAttr = op->getPropertiesAsAttribute();
  Operation *copy = code.builder.create(state);
  SmallVector<Value> folded;
  if (failed(code.builder.tryFold(copy, folded)) || folded.empty())
    return copy->getResult(0);
  copy->erase();
  return folded[0];
}

Value Emitter::apply(Operation *op, ArrayRef<Value> operands) {
  Type element = registerType(op->getResult(0).getType());
  Value x = operands[0], y = operands.back();
  bool known = llvm::all_of(operands, IrBuilder::isConstant);
  if (known && isa<math::MathDialect>(op->getDialect())) {
    Value folded = repeat(code, op, operands, element);
    if (IrBuilder::isConstant(folded))
      return folded;
    folded.getDefiningOp()->erase();
  }
  if (!known)
    if (Value fast = fastMath(op, operands))
      return fast;
  auto divide = [&](Value a, Value b) { return quotient(a, b); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::AddFOp) { return code.add(x, y); })
      .Case([&](arith::SubFOp) { return code.sub(x, y); })
      .Case([&](arith::SelectOp) { return code.select(x, operands[1], y); })
      .Case([&](arith::FPToSIOp) {
        return saturate<arith::FPToSIOp>(code, x, -0x1p31, 0x1p31);
      })
      .Case([&](arith::FPToUIOp) {
        return saturate<arith::FPToUIOp>(code, x, 0, 0x1p32);
      })
      .Case([&](math::ExpOp) { return exponential(x); })
      .Case([&](math::LogOp) { return expandLog(code, x); })
      .Case([&](math::SinOp) {
        return expandSine(code, withoutTurns(code, op, x), 0);
      })
      .Case([&](math::CosOp) {
        return expandSine(code, withoutTurns(code, op, x), 0.5);
      })
      .Case([&](math::TanhOp) {
        return expandTanh(code, x, exponential(code.mul(x, code.f32(2))),
                          divide);
      })
      .Case([&](math::Atan2Op) { return expandAtan2(code, x, y, divide); })
      .Default(
          [&](Operation *) { return repeat(code, op, operands, element); });
}

Value Emitter::exponential(Value x) { return expandExp(code, x); }

Value Emitter::quotient(Value x, Value y) {
  return code.binary<arith::DivFOp>(x, y);
}
