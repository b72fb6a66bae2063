// Gives numbers their element types and shapes.

#include "Elaborate/Build/Converter.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Fold.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;

MaybeNumeric Converter::numeric(const Value &value) {
  if (const auto *number = value.get<Numeric>())
    return *number;
  if (const auto *view = value.get<TensorView>())
    return tensorOps.read(*view);
  const Aggregate *list = value.aggregate(Aggregate::Kind::List);
  if (list && !list->items.empty() &&
      llvm::all_of(list->items, std::mem_fn(&Value::isNumeric)))
    return numeric(arrayOps.stack(list->items));
  reporter.mismatch("a number or an array", value);
  return std::nullopt;
}

std::optional<int64_t> Converter::knownInteger(const Value &value,
                                               const Twine &what) {
  MaybeNumeric number = numeric(value);
  if (!number)
    return std::nullopt;
  if (!isInteger(number->element) || !number->isScalar())
    reporter.mismatch("an integer for " + what, value);
  else if (!number->known)
    reporter.error(Diag::NotCompileTime,
                   what + " must be known at compile time");
  else
    return number->asInteger();
  return std::nullopt;
}

/// The first of a known integer's elements that a type cannot hold.
static std::optional<int64_t> misfit(const Numeric &number, Element element) {
  for (Scalar x : *number.known)
    if (foldConversion(Element::Int, element, x).integer != x.integer)
      return x.integer;
  return std::nullopt;
}

MaybeNumeric Converter::adapt(const Numeric &number, Element element) {
  Element from = number.element;
  if (isFloat(element) && integerChecks.refusesAsFloat(number))
    return std::nullopt;
  if (from == Element::Int && isInteger(element)) {
    if (std::optional<int64_t> value = misfit(number, element)) {
      reporter.error(Diag::Arithmetic, Twine(*value) + " does not fit in " +
                                           spelling(DataType{element}));
      return std::nullopt;
    }
  } else if (!canAdapt(from, element)) {
    std::string name = spelling(DataType{element});
    reporter.error(Diag::TypeMismatch, "expected " + name + ", found " +
                                           spelling(DataType{from}) + "; " +
                                           name + "(x) converts");
    return std::nullopt;
  }
  return convert(number, element);
}

MaybeNumeric Converter::withType(const Numeric &number) {
  if (number.element == Element::Real)
    return convert(number, Element::F32);
  if (number.element != Element::Int)
    return number;
  bool needsUnsigned =
      misfit(number, Element::I32) && !misfit(number, Element::U32);
  return adapt(number, needsUnsigned ? Element::U32 : Element::I32);
}

Numeric Converter::convert(const Numeric &number, Element to) {
  Element from = number.element;
  if (from == to)
    return number;
  if (number.known) {
    budget.charge(number.known->size() / 4);
    std::vector<Scalar> elements = *number.known;
    for (Scalar &x : elements)
      x = foldConversion(from, to, x);
    return Numeric::constant(to, number.shape, std::move(elements));
  }
  if (to == Element::Bool)
    return arithmetic.compute(BinaryOp::NotEqual, number, Numeric::integer(0));

  mlir::Type type = builder.irType(to, number.shape);
  mlir::Value ir = number.ir;
  if (from == Element::Bool)
    ir = builder.emit<arith::ExtUIOp>(
        builder.irType(Element::I32, number.shape), ir);
  if (isFloat(to) && from == Element::U32)
    ir = builder.emit<arith::UIToFPOp>(type, ir);
  else if (isFloat(to))
    ir = builder.emit<arith::SIToFPOp>(type, ir);
  else if (isFloat(from) && to == Element::U32)
    ir = builder.emit<arith::FPToUIOp>(type, ir);
  else if (isFloat(from))
    ir = builder.emit<arith::FPToSIOp>(type, ir);
  return Numeric::runTime(to, ir);
}

Numeric Converter::convertAsAsked(const Numeric &number, Element element) {
  Numeric result = convert(number, element);
  result.truncation = nullptr;
  if (element != Element::Int)
    result.reach.reset();
  return result;
}

Numeric Converter::broadcast(const Numeric &number, ArrayRef<int64_t> shape,
                             bool isKept) {
  if (!number.isScalar() || shape.empty())
    return number;
  Numeric result = number;
  result.shape = Shape(shape);
  if (number.known && sizeOf(shape) <= maxArraySize) {
    budget.charge(sizeOf(shape) / (isKept ? 4 : 256));
    result.known = std::make_shared<const std::vector<Scalar>>(
        sizeOf(shape), number.known->front());
    return result;
  }
  Numeric typed = withType(number).value_or(number.zero());
  result.element = typed.element;
  result.known = nullptr;
  result.ir = builder.emit<phase::SplatOp>(builder.irType(typed.element, shape),
                                           builder.toIr(typed));
  return result;
}

bool Converter::unify(llvm::MutableArrayRef<Numeric> numbers, const Twine &what,
                      bool broadcasts) {
  DataType common{numbers[0].element, numbers[0].shape};
  for (const Numeric &number : numbers.drop_front()) {
    std::optional<Element> element =
        commonElement(common.element, number.element);
    if (!element) {
      reporter.error(Diag::TypeMismatch,
                     what + " have different types: " + spelling(common) +
                         " and " + describe(number) + "; convert one of them");
      return false;
    }
    common.element = *element;
    if (!number.isScalar())
      common.shape = number.shape;
  }
  bool mayFold = llvm::all_of(
      numbers, [](const Numeric &number) { return bool(number.known); });
  for (Numeric &number : numbers) {
    MaybeNumeric adapted = adapt(number, common.element);
    if (!adapted)
      return false;
    number = broadcasts ? broadcast(*adapted, common.shape, mayFold) : *adapted;
  }
  return true;
}
