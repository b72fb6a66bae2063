// The `arith` and `math` ops as expressions, with the interpreter's meaning.
// The front end has already masked the amounts of shifts, and replaced the
// divisors for which an integer quotient is undefined.

#include "Elementwise.h"

#include "Bounds.h"

#include "phasec/Dialect/Phase/Accuracy.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace phasec::shaders {
namespace {

/// An op that the languages have themselves.
struct NativeOp {
  StringRef op;
  /// An operator, or a function's name.
  StringRef text;
  /// The first operand that is read without a sign. If that is 0, the result
  /// has no sign either.
  size_t firstUnsigned = 2;
};

} // namespace

static constexpr NativeOp nativeOps[] = {
    {"arith.addf", "+"},       {"arith.addi", "+"},
    {"arith.subf", "-"},       {"arith.subi", "-"},
    {"arith.mulf", "*"},       {"arith.muli", "*"},
    {"arith.divf", "/"},       {"arith.negf", "-"},
    {"arith.divsi", "/"},      {"arith.divui", "/", 0},
    {"arith.remsi", "%"},      {"arith.remui", "%", 0},
    {"arith.andi", "&"},       {"arith.ori", "|"},
    {"arith.xori", "^"},       {"arith.shli", "<<", 1},
    {"arith.shrsi", ">>", 1},  {"arith.shrui", ">>", 0},
    {"arith.maxnumf", "max"},  {"arith.minnumf", "min"},
    {"arith.maxsi", "max"},    {"arith.minsi", "min"},
    {"arith.maxui", "max", 0}, {"arith.minui", "min", 0},
    {"math.exp", "exp"},       {"math.log", "log"},
    {"math.sin", "sin"},       {"math.cos", "cos"},
    {"math.sqrt", "sqrt"},     {"math.absf", "abs"},
    {"math.floor", "floor"}};

static bool takesBooleans(Operation *op) {
  return formatOf(op->getOperand(0).getType()).scalar == Scalar::Bool;
}

static bool absorbsWith(Operation *op, unsigned operand) {
  return op->hasAttr(phase::absorbsName) &&
         phase::absorption(op, operand) != phase::Unused::Nothing;
}

static bool dividesByPowerOfTwo(Operation *op) {
  APFloat divisor(0.0f);
  return matchPattern(op->getOperand(1), m_ConstantFloat(&divisor)) &&
         divisor.getExactInverse(nullptr);
}

/// For an op whose native form would differ.
static std::optional<Helper> helperFor(Operation *op) {
  if (isa<arith::FPToSIOp>(op))
    return Helper::ToInt;
  if (isa<arith::FPToUIOp>(op))
    return Helper::ToUint;
  if (isa<math::TanhOp>(op))
    return Helper::Tanh;
  if (isa<math::Atan2Op>(op))
    return Helper::Atan2;
  // GLSL and HLSL leave `%` undefined for negative operands.
  if (isa<arith::RemSIOp>(op) &&
      !llvm::all_of(op->getOperands(),
                    [](Value operand) { return isWithin(operand, INT32_MAX); }))
    return Helper::Remainder;
  if (isa<arith::MulFOp>(op) && (absorbsWith(op, 0) || absorbsWith(op, 1)))
    return absorbsWith(op, 0) && absorbsWith(op, 1) ? Helper::TimesEither
                                                    : Helper::Times;
  if (isa<arith::DivFOp>(op) && absorbsWith(op, 0))
    return Helper::Over;
  if (op->hasAttr(phase::correctlyRounded) && isa<math::SqrtOp>(op))
    return Helper::Root;
  if (op->hasAttr(phase::correctlyRounded) && !dividesByPowerOfTwo(op))
    return Helper::Quotient;
  return std::nullopt;
}

bool takesVectors(Operation *op) {
  if (isa<arith::SelectOp>(op))
    return !isa<ShapedType>(op->getOperand(0).getType());
  if (isa<arith::SIToFPOp, arith::UIToFPOp, arith::ExtUIOp>(op))
    return true;
  return !helperFor(op) && !takesBooleans(op) &&
         !isa<arith::CmpFOp, arith::CmpIOp>(op);
}

bool broadcasts(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
             arith::AddIOp, arith::SubIOp, arith::MulIOp>(op);
}

static std::optional<Expression> compareFloats(arith::CmpFPredicate predicate,
                                               const Expression &a,
                                               const Expression &b) {
  using enum arith::CmpFPredicate;
  for (auto [known, text] : {std::pair(OEQ, "=="),
                             {UNE, "!="},
                             {OLT, "<"},
                             {OLE, "<="},
                             {OGT, ">"},
                             {OGE, ">="}}) {
    if (predicate == known)
      return infix(a, text, b);
  }
  for (auto [known, opposite] :
       {std::pair(UGE, "<"), {UGT, "<="}, {ULE, ">"}, {ULT, ">="}})
    if (predicate == known)
      return prefix("!", infix(a, opposite, b));
  return std::nullopt;
}

static Expression compareIntegers(arith::CmpIPredicate predicate,
                                  const Expression &a, const Expression &b,
                                  const Spelling &spelling) {
  // In the order of the enumeration: signed, and then unsigned.
  constexpr const char *operators[] = {"==", "!=", "<",  "<=", ">",
                                       ">=", "<",  "<=", ">",  ">="};
  const char *text = operators[static_cast<int>(predicate)];
  if (predicate < arith::CmpIPredicate::ult)
    return infix(a, text, b);
  return infix(spelling.toUnsigned(a), text, spelling.toUnsigned(b));
}

static std::optional<Expression> combineBooleans(Operation *op,
                                                 ArrayRef<Expression> x) {
  if (isa<arith::XOrIOp>(op) && x[1].text == "true")
    return prefix("!", x[0]);
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return infix(x[0],
                 isa<arith::AndIOp>(op)  ? "&&"
                 : isa<arith::OrIOp>(op) ? "||"
                                         : "!=",
                 x[1]);
  return std::nullopt;
}

static Expression applyNative(const NativeOp &native,
                              ArrayRef<Expression> operands, int64_t size,
                              const Spelling &spelling) {
  SmallVector<Expression> x(operands);
  for (size_t i = native.firstUnsigned; i < x.size(); ++i)
    x[i] = spelling.toUnsigned(x[i], size);
  Expression result = llvm::isAlpha(native.text[0]) ? call(native.text, x)
                      : x.size() == 1 ? prefix(native.text, x[0])
                                      : infix(x[0], native.text, x[1]);
  return native.firstUnsigned == 0 ? spelling.toSigned(result, size) : result;
}

std::optional<Expression> spellElementwise(Operation *op,
                                           ArrayRef<Expression> x, int64_t size,
                                           const Spelling &spelling,
                                           Preamble &preamble) {
  if (std::optional<Helper> helper = helperFor(op)) {
    if (helper == Helper::Times && !absorbsWith(op, 0))
      return preamble.apply(*helper, {x[1], x[0]});
    Expression result = preamble.apply(*helper, x);
    return helper == Helper::ToUint ? spelling.toSigned(result) : result;
  }
  if (isa<arith::SelectOp>(op))
    return spelling.choose(x[0], x[1], x[2]);
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return compareFloats(compare.getPredicate(), x[0], x[1]);
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return compareIntegers(compare.getPredicate(), x[0], x[1], spelling);

  Format result = {formatOf(op->getResult(0).getType()).scalar, size};
  if (isa<arith::UIToFPOp>(op) && !takesBooleans(op))
    return spelling.construct(result, spelling.toUnsigned(x[0], size));
  if (isa<arith::UIToFPOp, arith::ExtUIOp>(op) ||
      (isa<arith::SIToFPOp>(op) && !takesBooleans(op)))
    return spelling.construct(result, x[0]);
  if (takesBooleans(op))
    return combineBooleans(op, x);
  for (const NativeOp &native : nativeOps)
    if (native.op == op->getName().getStringRef())
      return applyNative(native, x, size, spelling);
  return std::nullopt;
}

} // namespace phasec::shaders
