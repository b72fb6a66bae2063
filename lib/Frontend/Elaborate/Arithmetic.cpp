// Elementwise operations: folded if their operands are known, else emitted.

#include "Elaborate/Elaborator.h"
#include "Elaborate/Fold.h"

using namespace phasec;
using namespace phasec::frontend;
namespace math = mlir::math;

std::optional<Value> Elaborator::callOverload(StringRef name,
                                              ArrayRef<Value> operands) {
  for (const Value &operand : operands) {
    const Aggregate *record = operand.aggregate(Aggregate::Kind::Struct);
    if (record && record->structure->functions.contains(name))
      return callWith(record->structure->functions.lookup(name), operands);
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

Value Elaborator::unary(UnaryOp op, const Value &operand) {
  if (std::optional<Value> result =
          callOverload(op == UnaryOp::Negate ? "neg" : spelling(op), operand))
    return *result;
  MaybeNumeric x = numeric(operand);
  if (!x)
    return {};
  if (!accepts(op, x->element))
    return error(Diag::TypeMismatch,
                 "cannot apply '" + spelling(op) + "' to " + describe(*x));
  if (op >= UnaryOp::Exp && op <= UnaryOp::Sqrt &&
      !(x = adapt(*x, isUntyped(x->element) ? Element::Real : Element::F32)))
    return {};

  if (x->known) {
    stepsLeft -= x->known->size() / 4;
    std::vector<Scalar> elements;
    for (Scalar scalar : *x->known) {
      std::optional<Scalar> result = fold(op, x->element, scalar);
      if (!result)
        return error(Diag::Arithmetic, "the result does not fit in 64 bits");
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
    return isReal ? emitted(create<arith::NegFOp>(x->ir)) : negated();
  case UnaryOp::Not:
    return negation(*x);
  case UnaryOp::Complement:
    return compute(BinaryOp::BitXor, *x,
                   convert(Numeric::integer(-1), x->element));
  case UnaryOp::Exp:
    return emitted(create<math::ExpOp>(x->ir));
  case UnaryOp::Log:
    return emitted(create<math::LogOp>(x->ir));
  case UnaryOp::Sin:
    return emitted(create<math::SinOp>(x->ir));
  case UnaryOp::Cos:
    return emitted(create<math::CosOp>(x->ir));
  case UnaryOp::Tanh:
    return emitted(create<math::TanhOp>(x->ir));
  case UnaryOp::Sqrt:
    return emitted(create<math::SqrtOp>(x->ir));
  case UnaryOp::Abs:
    if (x->element == Element::I32)
      return compute(BinaryOp::Max, *x, negated());
    return isReal ? emitted(create<math::AbsFOp>(x->ir)) : *x;
  case UnaryOp::Floor:
    return isReal ? emitted(create<math::FloorOp>(x->ir)) : *x;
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

Value Elaborator::binary(BinaryOp op, const Value &left, const Value &right) {
  if (!left || !right)
    return {};
  if (std::optional<Value> result =
          callOverload(overloadName(op), {left, right}))
    return *result;
  if (op == BinaryOp::MatrixProduct)
    return matrixProduct(left, right);
  if ((op == BinaryOp::Equal || op == BinaryOp::NotEqual) &&
      !(left.isData() && right.isData()) &&
      (!left.aggregate() || !right.aggregate() ||
       (left.isKnown() && right.isKnown())))
    return Numeric::boolean((left == right) == (op == BinaryOp::Equal));

  auto inapplicable = [&] {
    return error(Diag::TypeMismatch,
                 "cannot apply '" + spelling(op) + "' to " + describe(left) +
                     " and " + describe(right) +
                     (op == BinaryOp::BitXor ? "; a power is pow(x, y)" : ""));
  };
  auto mayBeNumeric = [](const Value &value) {
    return value.isNumeric() || value.aggregate(Aggregate::Kind::List);
  };
  if (!mayBeNumeric(left) || !mayBeNumeric(right))
    return inapplicable();
  MaybeNumeric a = numeric(left), b = numeric(right);
  if (!a || !b)
    return {};
  if (!accepts(op, a->element) || !accepts(op, b->element))
    return inapplicable();
  if (isShift(op) && !isUntyped(a->element))
    b = convert(*b, a->element);
  if (op == BinaryOp::Atan2 &&
      !(a = adapt(*a, isUntyped(a->element) ? Element::Real : Element::F32)))
    return {};

  Numeric operands[] = {*a, *b};
  if (!unify(operands, "the operands of '" + spelling(op) + "'"))
    return {};
  auto &[x, y] = operands;
  if (x.known && y.known) {
    MaybeNumeric folded = foldElements(op, x, y);
    return folded ? asResultOf(*folded, op, *a, *b) : Value();
  }
  if (op == BinaryOp::And || op == BinaryOp::Or) {
    for (auto [flag, other] : {std::pair(&x, &y), std::pair(&y, &x)})
      if (flag->known && flag->isScalar())
        return bool(flag->asInteger()) == (op == BinaryOp::Or) ? *flag : *other;
  }
  mlir::Value first = toIr(x);
  mlir::Value second = toIr(safeOperand(op, x, y));
  return asResultOf(
      Numeric::runTime(isComparison(op) ? Element::Bool : x.element,
                       emitBinary(op, x.element, first, second)),
      op, *a, *b);
}

Numeric Elaborator::compute(BinaryOp op, const Numeric &left,
                            const Numeric &right) {
  return *binary(op, left, right).get<Numeric>();
}

Numeric Elaborator::negation(const Numeric &condition) {
  return compute(BinaryOp::BitXor, condition, Numeric::boolean(true));
}

MaybeNumeric Elaborator::foldElements(BinaryOp op, const Numeric &a,
                                      const Numeric &b) {
  stepsLeft -= a.known->size() / 4;
  std::vector<Scalar> elements;
  for (auto [x, y] : llvm::zip(*a.known, *b.known)) {
    std::optional<Scalar> result = fold(op, a.element, x, y);
    if (!result) {
      error(Diag::Arithmetic, y.integer ? "the result of '" + spelling(op) +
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
Numeric Elaborator::safeOperand(BinaryOp op, const Numeric &a,
                                const Numeric &b) {
  if (isShift(op))
    return compute(BinaryOp::BitAnd, b, Numeric::integer(31));
  if ((op != BinaryOp::Divide && op != BinaryOp::Remainder) ||
      isFloat(b.element))
    return b;
  noteZeroDivisor(b);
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

mlir::Value Elaborator::emitBinary(BinaryOp op, Element element, mlir::Value a,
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
      return create<arith::CmpFOp>(real, a, b);
    return create<arith::CmpIOp>(
        element == Element::U32 ? withoutSign : withSign, a, b);
  }

  auto byElement =
      [&]<typename Real, typename Signed, typename Unsigned = Signed>()
      -> mlir::Value {
    if (isFloat(element))
      return create<Real>(a, b);
    if (element == Element::U32)
      return create<Unsigned>(a, b);
    return create<Signed>(a, b);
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
      return create<RemUIOp>(a, b);
    return create<RemSIOp>(a, b);
  case BinaryOp::ShiftRight:
    if (element == Element::U32)
      return create<ShRUIOp>(a, b);
    return create<ShRSIOp>(a, b);
  case BinaryOp::ShiftLeft:
    return create<ShLIOp>(a, b);
  case BinaryOp::Or:
  case BinaryOp::BitOr:
    return create<OrIOp>(a, b);
  case BinaryOp::And:
  case BinaryOp::BitAnd:
    return create<AndIOp>(a, b);
  case BinaryOp::BitXor:
    return create<XOrIOp>(a, b);
  case BinaryOp::Atan2:
    return create<math::Atan2Op>(a, b);
  default:
    llvm_unreachable("not an elementwise operator");
  }
}

Value Elaborator::select(const Value &condition, const Value &a,
                         const Value &b) {
  MaybeNumeric mask = numeric(condition);
  if (!mask)
    return {};
  if (mask->element != Element::Bool)
    return mismatch("a condition of bool", condition);
  if (a.record() || b.record())
    return zipNumbers(a, b, "the choices",
                      [&](const Numeric &x, const Numeric &y) {
                        return select(*mask, x, y);
                      });
  MaybeNumeric first = numeric(a), second = numeric(b);
  if (!first || !second)
    return {};
  Numeric choices[] = {broadcast(*first, mask->shape),
                       broadcast(*second, mask->shape)};
  if (!unify(choices, "the choices"))
    return {};
  auto &[x, y] = choices;
  if (!mask->isScalar() && mask->shape != x.shape)
    return error(Diag::ShapeMismatch,
                 "the condition and the choices have different shapes: " +
                     describe(*mask) + " and " + describe(x));

  if (mask->known && mask->isScalar())
    return mask->asInteger() ? x : y;
  if (mask->known && x.known && y.known) {
    std::vector<Scalar> elements;
    for (auto [chosen, p, q] : llvm::zip(*mask->known, *x.known, *y.known))
      elements.push_back(chosen.integer ? p : q);
    stepsLeft -= elements.size() / 4;
    return Numeric::constant(x.element, x.shape, std::move(elements));
  }
  if (isUntyped(x.element)) {
    MaybeNumeric typedX = withType(x), typedY = withType(y);
    if (!typedX || !typedY)
      return {};
    MaybeNumeric chosen =
        numeric(typedX->element == Element::U32 ? select(*mask, *typedX, y)
                                                : select(*mask, x, *typedY));
    return chosen ? asOneOf(*chosen, {x, y}) : Value();
  }
  mlir::Value operands[] = {toIr(*mask), toIr(x), toIr(y)};
  return asOneOf(
      Numeric::runTime(x.element, create<arith::SelectOp>(
                                      operands[0], operands[1], operands[2])),
      {*first, *second});
}
