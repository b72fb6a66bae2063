// Operations on floats that Vulkan defines too loosely to be used as they are.
// The appendix "Vulkan Environment for SPIR-V" says what it does define.

#include "Floats.h"
#include "StandIns.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

static constexpr double leastNormal = 0x1p-126;
/// The difference of the two formats' biases, in the place of an exponent.
static constexpr int64_t halfBias = (127 - 15) << 23;

Value floats::widen(ShaderBuilder &code, Value half) {
  using namespace spirv;
  if (code.machine.hasHalves)
    return code.compute<FConvertOp>(code.f32, half);
  Value bits = code.resize(code.i32, half);
  Value size = code.apply<BitwiseAndOp>(bits, 0x7fff);
  Value normal = code.apply<IAddOp>(
      code.apply<ShiftLeftLogicalOp>(size, 13),
      code.select(code.test<ULessThanOp>(size, 0x7c00), code.word(halfBias),
                  code.word(2 * halfBias)));
  Value subnormal =
      code.apply<FMulOp>(code.compute<ConvertUToFOp>(code.f32, size), 0x1p-24);
  Value sign =
      code.apply<ShiftLeftLogicalOp>(code.apply<BitwiseXorOp>(bits, size), 16);
  return code.bitcast(
      code.f32,
      code.apply<BitwiseOrOp>(
          sign, code.select(code.test<ULessThanOp>(size, 0x400),
                            code.bitcast(code.i32, subnormal), normal)));
}

Value floats::narrow(ShaderBuilder &code, Value x) {
  using namespace spirv;
  Type type = code.elementType(code.builder.getF16Type());
  if (code.machine.hasHalves)
    return code.compute<FConvertOp>(type, x);
  Value bits = code.bitcast(code.i32, x);
  Value size = code.apply<BitwiseAndOp>(bits, 0x7fffffff);
  Value isOdd =
      code.apply<BitwiseAndOp>(code.apply<ShiftRightLogicalOp>(size, 13), 1);
  Value rounded = code.apply<ShiftRightLogicalOp>(
      code.apply<IAddOp>(code.apply<IAddOp>(size, isOdd), 0xfff - halfBias),
      13);
  // The last digit of 0.5 is worth that of a subnormal `f16`.
  Value sum = code.apply<FAddOp>(code.bitcast(code.f32, size), 0.5);
  Value half =
      code.select(code.test<ULessThanOp>(size, halfBias + (1 << 23)),
                  code.apply<BitwiseAndOp>(code.bitcast(code.i32, sum), 0x7ff),
                  code.apply<GLUMinOp>(rounded, 0x7c00));
  half = code.select(code.test<IsNanOp>(x), code.word(0x7fff), half);
  Value sign =
      code.apply<ShiftRightLogicalOp>(code.apply<BitwiseXorOp>(bits, size), 16);
  return code.resize(type, code.apply<BitwiseOrOp>(sign, half));
}

// `Fma` may round its product. A product of two 12-bit parts needs no rounding.
Value floats::residual(ShaderBuilder &code, Value a, Value b, Value c) {
  auto split = [&](Value x) {
    Value bits = code.apply<spirv::IAddOp>(code.bitcast(code.i32, x), 0x800);
    Value high =
        code.bitcast(code.f32, code.apply<spirv::BitwiseAndOp>(bits, ~0xfff));
    return std::array{high, code.apply<spirv::FSubOp>(x, high)};
  };
  std::array left = split(a), right = split(b);
  for (Value first : left)
    for (Value second : right)
      c = code.apply<spirv::GLFmaOp>(first, second, c);
  return c;
}

/// sin(x + turn * pi), for a turn of 0 or a half. `Sin` may be off by 2^-11.
static Value sine(ShaderBuilder &code, Value x, double turn) {
  using namespace spirv;
  using std::numbers::pi;
  Value n = code.apply<GLRoundEvenOp>(code.apply<GLFmaOp>(x, 1 / pi, turn));
  // Small multiples of this are exact.
  constexpr double roughPi = 3.140625;
  Value count = code.apply<FSubOp>(n, turn);
  Value r = code.apply<GLFmaOp>(count, roughPi - pi,
                                code.apply<GLFmaOp>(count, -roughPi, x));
  // Far from zero nothing is left of the angle, and the series would diverge.
  r = code.select(code.test<FOrdGreaterThanOp>(code.apply<GLFAbsOp>(r), 2.0),
                  code.real(0), r);
  auto term = [](int k) { return (k % 2 ? -1 : 1) / std::tgamma(2 * k + 2); };
  Value square = code.apply<FMulOp>(r, r), sum = code.real(term(5));
  for (int k = 4; k >= 0; --k)
    sum = code.apply<GLFmaOp>(sum, square, term(k));
  sum = code.apply<FMulOp>(sum, r);
  Value half = code.apply<FMulOp>(n, 0.5);
  return code.select(code.test<FOrdEqualOp>(half, code.apply<GLFloorOp>(half)),
                     sum, code.apply<FNegateOp>(sum));
}

/// A function that Vulkan defines only between zero and infinity.
static Value withEnds(ShaderBuilder &code, Value x, Value inside, double atZero,
                      double atInfinity) {
  using namespace spirv;
  Value outside = code.select(
      code.test<FOrdLessThanOp>(code.apply<GLFAbsOp>(x), leastNormal),
      code.real(atZero), code.real(NAN));
  inside = code.select(code.test<IsInfOp>(x), code.real(atInfinity), inside);
  return code.select(code.test<FOrdGreaterThanEqualOp>(x, leastNormal), inside,
                     outside);
}

Value floats::approximate(ShaderBuilder &code, simt::Function function,
                          Value x) {
  using namespace spirv;
  switch (function) {
  case simt::Function::Exp2: {
    // An overflow may give the largest finite number.
    Value power = code.select(code.test<FOrdLessThanOp>(x, 128.0),
                              code.apply<GLExp2Op>(x),
                              code.apply<FMulOp>(x, double(INFINITY)));
    return code.select(code.test<FOrdLessThanOp>(x, -126.0), code.real(0),
                       power);
  }
  case simt::Function::Log2:
    return withEnds(code, x, code.apply<GLLog2Op>(x), -INFINITY, INFINITY);
  case simt::Function::Sin:
    return sine(code, x, 0);
  case simt::Function::Cos:
    return sine(code, x, 0.5);
  case simt::Function::Sqrt:
    return withEnds(code, x, code.apply<GLSqrtOp>(x), 0, INFINITY);
  case simt::Function::Rsqrt:
    return withEnds(code, x, code.apply<GLInverseSqrtOp>(x), INFINITY, 0);
  case simt::Function::Reciprocal:
    return code.apply<FDivOp>(code.real(1), x);
  }
  llvm_unreachable("every function has a case");
}

Value floats::toInteger(ShaderBuilder &code, Value x, bool isUnsigned) {
  using namespace spirv;
  double lowest = isUnsigned ? 0 : -0x1p31, limit = lowest + 0x1p32;
  Value isHigh = code.test<FOrdGreaterThanEqualOp>(x, limit);
  Value inside = code.select(code.test<FOrdLessThanOp>(x, limit),
                             code.apply<NMaxOp>(x, lowest), code.real(0));
  return code.select(isHigh, code.word(static_cast<int64_t>(limit) - 1),
                     isUnsigned
                         ? code.compute<ConvertFToUOp>(code.i32, inside)
                         : code.compute<ConvertFToSOp>(code.i32, inside));
}
