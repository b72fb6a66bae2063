// Elementwise operations: folded if their operands are known, else emitted.

#include "Elaborate/Build/Arithmetic.h"

#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Fold.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/Products.h"
#include "phasec/Dialect/Phase/Marks.h"

using namespace phasec;
using namespace phasec::frontend;
namespace math = mlir::math;

std::optional<Value> Arithmetic::callOverload(StringRef name,
                                              ArrayRef<Value> operands) {
  for (const Value &operand : operands) {
    const Aggregate *record = operand.aggregate(Aggregate::Kind::Struct);
    if (record && record->structure->functions.contains(name))
      return caller.callWith(record->structure->functions.lookup(name),
                             operands);
  }
  return std::nullopt;
}

static StringRef overloadName(BinaryOp op) {
  switch (op) {
  case BinaryOp::Add:
    return "add";
  case BinaryOp::Subtract:
    return "sub";
  case BinaryOp::Multiply:
    return "mul";
  case BinaryOp::Divide:
    return "div";
  default:
    return spelling(op);
  }
}

static bool accepts(UnaryOp op, Element element) {
  if (op == UnaryOp::Complement)
    return isInteger(element);
  return (op == UnaryOp::Not) == (element == Element::Bool);
}

Value Arithmetic::unary(UnaryOp op, const Value &operand) {
  if (std::optional<Value> result =
          callOverload(op == UnaryOp::Negate ? "neg" : spelling(op), operand))
    return *result;
  MaybeNumeric x = converter.numeric(operand);
  if (!x)
    return {};
  if (!accepts(op, x->element))
    return reporter.error(Diag::TypeMismatch, "cannot apply '" + spelling(op) +
                                                  "' to " + describe(*x));
  if (op >= UnaryOp::Exp && op <= UnaryOp::Sqrt &&
      !(x = converter.adapt(*x, isUntyped(x->element) ? Element::Real
                                                      : Element::F32)))
    return {};

  if (x->known) {
    budget.charge(x->known->size() / 4);
    std::vector<Scalar> elements;
    for (Scalar scalar : *x->known) {
      std::optional<Scalar> result = fold(op, x->element, scalar);
      if (!result)
        return reporter.error(Diag::Arithmetic,
                              "the result does not fit in 64 bits");
      elements.push_back(*result);
    }
    Numeric result =
        Numeric::constant(x->element, x->shape, std::move(elements));
    result.reach = x->reach;
    if (op == UnaryOp::Negate || op == UnaryOp::Abs)
      result.truncation = x->truncation;
    return result;
  }

  auto emitted = [&](mlir::Value ir) {
    return Numeric::runTime(x->element, ir);
  };
  auto negated = [&] {
    return compute(BinaryOp::Subtract, Numeric::integer(0), *x);
  };
  bool isReal = isFloat(x->element);
  switch (op) {
  case UnaryOp::Negate:
    return isReal ? emitted(builder.emit<arith::NegFOp>(x->ir)) : negated();
  case UnaryOp::Not:
    return negation(*x);
  case UnaryOp::Complement:
    return compute(BinaryOp::BitXor, *x,
                   converter.convert(Numeric::integer(-1), x->element));
  case UnaryOp::Exp:
    return emitted(builder.emit<math::ExpOp>(x->ir));
  case UnaryOp::Log:
    return emitted(builder.emit<math::LogOp>(x->ir));
  case UnaryOp::Sin:
    return emitted(builder.emit<math::SinOp>(x->ir));
  case UnaryOp::Cos:
    return emitted(builder.emit<math::CosOp>(x->ir));
  case UnaryOp::Tanh:
    return emitted(builder.emit<math::TanhOp>(x->ir));
  case UnaryOp::Sqrt:
    return emitted(builder.emit<math::SqrtOp>(x->ir));
  case UnaryOp::Abs:
    if (x->element == Element::I32)
      return compute(BinaryOp::Max, *x, negated());
    return isReal ? emitted(builder.emit<math::AbsFOp>(x->ir)) : *x;
  case UnaryOp::Floor:
    return isReal ? emitted(builder.emit<math::FloorOp>(x->ir)) : *x;
  }
  llvm_unreachable("unknown operator");
}

static bool isShift(BinaryOp op) {
  return op == BinaryOp::ShiftLeft || op == BinaryOp::ShiftRight;
}

static bool accepts(BinaryOp op, Element element) {
  if (op == BinaryOp::And || op == BinaryOp::Or)
    return element == Element::Bool;
  if (op == BinaryOp::Equal || op == BinaryOp::NotEqual)
    return true;
  if (op >= BinaryOp::BitOr && op <= BinaryOp::BitAnd)
    return !isFloat(element);
  if (isShift(op) || op == BinaryOp::Remainder)
    return isInteger(element);
  return element != Element::Bool;
}

static std::string hintForOperands(BinaryOp op, const Value &left,
                                   const Value &right) {
  bool hasBool = false;
  for (const Value *operand : {&left, &right}) {
    const Aggregate *tuple = operand->aggregate(Aggregate::Kind::Tuple);
    if (tuple && !tuple->names.empty())
      return ("; take a member of the tuple, as with '." + tuple->names[0] +
              "'")
          .str();
    const auto *number = operand->get<Numeric>();
    hasBool |= number && number->element == Element::Bool;
  }
  return hintForOperator(spelling(op), hasBool).str();
}

Value Arithmetic::binary(BinaryOp op, const Value &left, const Value &right) {
  if (!left || !right)
    return {};
  if (std::optional<Value> result =
          callOverload(overloadName(op), {left, right}))
    return *result;
  if (op == BinaryOp::MatrixProduct)
    return products.multiply(left, right);
  if ((op == BinaryOp::Equal || op == BinaryOp::NotEqual) &&
      !(left.isData() && right.isData()) &&
      (!left.aggregate() || !right.aggregate() ||
       (left.isKnown() && right.isKnown())))
    return Numeric::boolean((left == right) == (op == BinaryOp::Equal));

  auto inapplicable = [&] {
    return reporter.error(Diag::TypeMismatch,
                          "cannot apply '" + spelling(op) + "' to " +
                              describe(left) + " and " + describe(right) +
                              hintForOperands(op, left, right));
  };
  auto mayBeNumeric = [](const Value &value) {
    return value.isNumeric() || value.aggregate(Aggregate::Kind::List);
  };
  if (!mayBeNumeric(left) || !mayBeNumeric(right))
    return inapplicable();
  MaybeNumeric a = converter.numeric(left), b = converter.numeric(right);
  if (!a || !b)
    return {};
  if (!accepts(op, a->element) || !accepts(op, b->element))
    return inapplicable();
  if (isShift(op) && !isUntyped(a->element))
    b = converter.convert(*b, a->element);
  if (op == BinaryOp::Atan2 &&
      !(a = converter.adapt(*a, isUntyped(a->element) ? Element::Real
                                                      : Element::F32)))
    return {};

  Numeric operands[] = {*a, *b};
  bool areAlike = !haveUnequalArrays(operands);
  if (!converter.unify(operands, "the operands of '" + spelling(op) + "'",
                       /*broadcasts=*/areAlike))
    return {};
  if (!areAlike)
    return axes.broadcast(
        operands, "the operands of '" + spelling(op) + "'",
        [&](ArrayRef<Numeric> rows) { return binary(op, rows[0], rows[1]); });
  auto &[x, y] = operands;
  if (x.known && y.known) {
    MaybeNumeric folded = foldElements(op, x, y);
    return folded ? integerChecks.asResultOf(*folded, op, *a, *b) : Value();
  }
  if (op == BinaryOp::And || op == BinaryOp::Or) {
    for (auto [flag, other] : {std::pair(&x, &y), std::pair(&y, &x)})
      if (flag->known && flag->isScalar())
        return bool(flag->asInteger()) == (op == BinaryOp::Or) ? *flag : *other;
  }
  mlir::Value first = builder.toIr(x);
  mlir::Value second = builder.toIr(safeOperand(op, x, y));
  return integerChecks.asResultOf(
      Numeric::runTime(isComparison(op) ? Element::Bool : x.element,
                       emitBinary(op, x.element, first, second)),
      op, *a, *b);
}

Numeric Arithmetic::compute(BinaryOp op, const Numeric &left,
                            const Numeric &right) {
  return *binary(op, left, right).get<Numeric>();
}

Numeric Arithmetic::negation(const Numeric &condition) {
  return compute(BinaryOp::BitXor, condition, Numeric::boolean(true));
}

MaybeNumeric Arithmetic::foldElements(BinaryOp op, const Numeric &a,
                                      const Numeric &b) {
  budget.charge(a.known->size() / 4);
  std::vector<Scalar> elements;
  for (auto [x, y] : llvm::zip(*a.known, *b.known)) {
    std::optional<Scalar> result = fold(op, a.element, x, y);
    if (!result) {
      reporter.error(Diag::Arithmetic, y.integer
                                           ? "the result of '" + spelling(op) +
                                                 "' does not fit in 64 bits"
                                           : Twine("division by zero"));
      return std::nullopt;
    }
    elements.push_back(*result);
  }
  return Numeric::constant(isComparison(op) ? Element::Bool : a.element,
                           a.shape, std::move(elements));
}

/// Changes the right operand in the cases that LLVM leaves undefined.
Numeric Arithmetic::safeOperand(BinaryOp op, const Numeric &a,
                                const Numeric &b) {
  if (isShift(op))
    return compute(BinaryOp::BitAnd, b, Numeric::integer(31));
  if ((op != BinaryOp::Divide && op != BinaryOp::Remainder) ||
      isFloat(b.element))
    return b;
  lapses.noteZeroDivisor(b);
  Numeric one = Numeric::integer(1);
  if (b.element == Element::U32)
    return compute(BinaryOp::Max, b, one);
  if (b.known && llvm::none_of(*b.known, [](Scalar x) {
        return x.integer == 0 || x.integer == -1;
      }))
    return b;
  auto equals = [&](const Numeric &x, int64_t value) {
    return compute(BinaryOp::Equal, x, Numeric::integer(value));
  };
  Numeric isLeast = equals(a, INT32_MIN);
  Numeric overflows = compute(BinaryOp::And, isLeast, equals(b, -1));
  return *select(compute(BinaryOp::Or, equals(b, 0), overflows), one, b)
              .get<Numeric>();
}

mlir::Value Arithmetic::emitBinary(BinaryOp op, Element element, mlir::Value a,
                                   mlir::Value b) {
  if (isComparison(op)) {
    using F = arith::CmpFPredicate;
    using I = arith::CmpIPredicate;
    static constexpr std::tuple<F, I, I> predicates[] = {
        {F::OEQ, I::eq, I::eq},   {F::UNE, I::ne, I::ne},
        {F::OLT, I::slt, I::ult}, {F::OLE, I::sle, I::ule},
        {F::OGT, I::sgt, I::ugt}, {F::OGE, I::sge, I::uge}};
    auto [real, withSign, withoutSign] =
        predicates[size_t(op) - size_t(BinaryOp::Equal)];
    if (isFloat(element))
      return builder.emit<arith::CmpFOp>(real, a, b);
    return builder.emit<arith::CmpIOp>(
        element == Element::U32 ? withoutSign : withSign, a, b);
  }

  auto byElement =
      [&]<typename Real, typename Signed, typename Unsigned = Signed>()
      -> mlir::Value {
    if (isFloat(element)) {
      Real real = builder.emit<Real>(a, b);
      if (calls.frame->precision == AskedPrecision::F16 &&
          op != BinaryOp::Divide && phase::sizeOf(real.getType()) > 1)
        real->setAttr(phase::inHalves, builder.getUnitAttr());
      return real;
    }
    if (element == Element::U32)
      return builder.emit<Unsigned>(a, b);
    return builder.emit<Signed>(a, b);
  };
  using namespace arith;
  switch (op) {
  case BinaryOp::Add:
    return byElement.operator()<AddFOp, AddIOp>();
  case BinaryOp::Subtract:
    return byElement.operator()<SubFOp, SubIOp>();
  case BinaryOp::Multiply:
    return byElement.operator()<MulFOp, MulIOp>();
  case BinaryOp::Divide:
    return byElement.operator()<DivFOp, DivSIOp, DivUIOp>();
  case BinaryOp::Min:
    return byElement.operator()<MinNumFOp, MinSIOp, MinUIOp>();
  case BinaryOp::Max:
    return byElement.operator()<MaxNumFOp, MaxSIOp, MaxUIOp>();
  case BinaryOp::Remainder:
    if (element == Element::U32)
      return builder.emit<RemUIOp>(a, b);
    return builder.emit<RemSIOp>(a, b);
  case BinaryOp::ShiftRight:
    if (element == Element::U32)
      return builder.emit<ShRUIOp>(a, b);
    return builder.emit<ShRSIOp>(a, b);
  case BinaryOp::ShiftLeft:
    return builder.emit<ShLIOp>(a, b);
  case BinaryOp::Or:
  case BinaryOp::BitOr:
    return builder.emit<OrIOp>(a, b);
  case BinaryOp::And:
  case BinaryOp::BitAnd:
    return builder.emit<AndIOp>(a, b);
  case BinaryOp::BitXor:
    return builder.emit<XOrIOp>(a, b);
  case BinaryOp::Atan2:
    return builder.emit<math::Atan2Op>(a, b);
  default:
    llvm_unreachable("not an elementwise operator");
  }
}

Value Arithmetic::select(const Value &condition, const Value &a,
                         const Value &b) {
  MaybeNumeric mask = converter.numeric(condition);
  if (!mask)
    return {};
  if (mask->element != Element::Bool)
    return reporter.mismatch("a condition of bool", condition);
  if (a.record() || b.record())
    return branches.zipNumbers(a, b, "the choices",
                               [&](const Numeric &x, const Numeric &y) {
                                 return select(*mask, x, y);
                               });
  MaybeNumeric first = converter.numeric(a), second = converter.numeric(b);
  if (!first || !second)
    return {};
  if (haveUnequalArrays({*mask, *first, *second})) {
    Numeric typed[] = {*first, *second};
    if (!converter.unify(typed, "the choices", /*broadcasts=*/false))
      return {};
    return axes.broadcast({*mask, typed[0], typed[1]},
                          "the condition and the choices",
                          [&](ArrayRef<Numeric> rows) {
                            return select(rows[0], rows[1], rows[2]);
                          });
  }
  Numeric choices[] = {*first, *second};
  if (!converter.unify(choices, "the choices"))
    return {};
  for (Numeric &choice : choices)
    choice = converter.broadcast(choice, mask->shape, bool(mask->known));
  auto &[x, y] = choices;

  if (mask->known && mask->isScalar())
    return mask->asInteger() ? x : y;
  if (mask->known && x.known && y.known) {
    std::vector<Scalar> elements;
    for (auto [chosen, p, q] : llvm::zip(*mask->known, *x.known, *y.known))
      elements.push_back(chosen.integer ? p : q);
    budget.charge(elements.size() / 4);
    return Numeric::constant(x.element, x.shape, std::move(elements));
  }
  if (isUntyped(x.element)) {
    MaybeNumeric typedX = converter.withType(x), typedY = converter.withType(y);
    if (!typedX || !typedY)
      return {};
    MaybeNumeric chosen = converter.numeric(typedX->element == Element::U32
                                                ? select(*mask, *typedX, y)
                                                : select(*mask, x, *typedY));
    return chosen ? integerChecks.asOneOf(*chosen, {x, y}) : Value();
  }
  mlir::Value operands[] = {builder.toIr(*mask), builder.toIr(x),
                            builder.toIr(y)};
  return integerChecks.asOneOf(
      Numeric::runTime(x.element, builder.emit<arith::SelectOp>(
                                      operands[0], operands[1], operands[2])),
      {*first, *second});
}
