// Arithmetic on known scalars, with the results that run-time code gives.

#include "Elaborate/Build/Fold.h"

#include <cmath>

using namespace phasec;
using namespace phasec::frontend;

static Scalar rounded(Element element, double x) {
  return {.real = element == Element::F32 ? double(float(x)) : x};
}

static Scalar wrapped(Element element, uint64_t bits) {
  if (element == Element::I32)
    return {.integer = int32_t(bits)};
  if (element == Element::U32)
    return {.integer = uint32_t(bits)};
  return {.integer = int64_t(bits)};
}

static double foldReal(UnaryOp op, double x) {
  switch (op) {
  case UnaryOp::Negate:
    return -x;
  case UnaryOp::Exp:
    return std::exp(x);
  case UnaryOp::Log:
    return std::log(x);
  case UnaryOp::Sin:
    return std::sin(x);
  case UnaryOp::Cos:
    return std::cos(x);
  case UnaryOp::Tanh:
    return std::tanh(x);
  case UnaryOp::Sqrt:
    return std::sqrt(x);
  case UnaryOp::Abs:
    return std::abs(x);
  case UnaryOp::Floor:
    return std::floor(x);
  default:
    llvm_unreachable("not an operation on floats");
  }
}

std::optional<Scalar> frontend::fold(UnaryOp op, Element element, Scalar x) {
  if (isFloat(element))
    return rounded(element, foldReal(op, x.real));
  if (op == UnaryOp::Not)
    return Scalar{.integer = !x.integer};
  if (op == UnaryOp::Complement)
    return wrapped(element, ~x.integer);
  if (op == UnaryOp::Negate || (op == UnaryOp::Abs && x.integer < 0))
    return fold(BinaryOp::Subtract, element, Scalar{}, x);
  return x;
}

template <typename Number>
static Scalar compare(BinaryOp op, Number a, Number b) {
  switch (op) {
  case BinaryOp::Equal:
    return {a == b};
  case BinaryOp::NotEqual:
    return {a != b};
  case BinaryOp::Less:
    return {a < b};
  case BinaryOp::LessEqual:
    return {a <= b};
  case BinaryOp::Greater:
    return {a > b};
  case BinaryOp::GreaterEqual:
    return {a >= b};
  default:
    llvm_unreachable("not a comparison");
  }
}

static double foldReal(BinaryOp op, double a, double b) {
  switch (op) {
  case BinaryOp::Add:
    return a + b;
  case BinaryOp::Subtract:
    return a - b;
  case BinaryOp::Multiply:
    return a * b;
  case BinaryOp::Divide:
    return a / b;
  case BinaryOp::Min:
    return std::fmin(a, b);
  case BinaryOp::Max:
    return std::fmax(a, b);
  case BinaryOp::Atan2:
    return std::atan2(a, b);
  default:
    llvm_unreachable("not an operation on floats");
  }
}

/// Wide enough for any result of two 64-bit operands.
using Wide = __int128;

static Wide foldInteger(BinaryOp op, Wide a, Wide b) {
  switch (op) {
  case BinaryOp::Add:
    return a + b;
  case BinaryOp::Subtract:
    return a - b;
  case BinaryOp::Multiply:
    return a * b;
  case BinaryOp::Divide:
    return a / b;
  case BinaryOp::Remainder:
    return a % b;
  case BinaryOp::Or:
  case BinaryOp::BitOr:
    return a | b;
  case BinaryOp::And:
  case BinaryOp::BitAnd:
    return a & b;
  case BinaryOp::BitXor:
    return a ^ b;
  case BinaryOp::ShiftLeft:
    return a << b;
  case BinaryOp::ShiftRight:
    return a >> b;
  case BinaryOp::Min:
    return std::min(a, b);
  case BinaryOp::Max:
    return std::max(a, b);
  default:
    llvm_unreachable("not an operation on integers");
  }
}

std::optional<Scalar> frontend::fold(BinaryOp op, Element element, Scalar a,
                                     Scalar b) {
  if (isComparison(op))
    return isFloat(element) ? compare(op, a.real, b.real)
                            : compare(op, a.integer, b.integer);
  if (isFloat(element))
    return rounded(element, foldReal(op, a.real, b.real));

  if ((op == BinaryOp::Divide || op == BinaryOp::Remainder) && !b.integer)
    return std::nullopt;
  if (op == BinaryOp::ShiftLeft || op == BinaryOp::ShiftRight) {
    if (element != Element::Int)
      b.integer &= 31;
    else if (b.integer < 0 || b.integer > 63)
      return std::nullopt;
  }
  Wide result = foldInteger(op, a.integer, b.integer);
  if (element == Element::Int && result != int64_t(result))
    return std::nullopt;
  return wrapped(element, uint64_t(result));
}

template <typename Integer>
static Scalar saturated(double x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x))
    return {};
  if (x >= double(Limits::max()))
    return {Limits::max()};
  return {x <= double(Limits::min()) ? Limits::min() : Integer(x)};
}

Scalar frontend::foldConversion(Element from, Element to, Scalar x) {
  if (to == Element::Bool)
    return {isFloat(from) ? x.real != 0 : x.integer != 0};
  if (isFloat(to))
    return rounded(to, isFloat(from) ? x.real : double(x.integer));
  if (!isFloat(from))
    return wrapped(to, x.integer);
  if (to == Element::Int)
    return saturated<int64_t>(x.real);
  return to == Element::I32 ? saturated<int32_t>(x.real)
                            : saturated<uint32_t>(x.real);
}
