// `jvp` and `value_and_grad`, from which the prelude builds other derivatives.

#include "Elaborate/Elaborator.h"

#include "phasec/Dialect/Phase/Transforms.h"

using namespace phasec;
using namespace phasec::frontend;

static bool holdsFloats(const Value &value) {
  std::vector<Numeric> numbers = numbersIn(value);
  return value.isData() && !numbers.empty() &&
         llvm::all_of(numbers,
                      [](auto &each) { return isFloat(each.element); });
}

/// `form`, with its numbers taken from the front of `results`.
static Value take(const Value &form, mlir::ValueRange &results) {
  return mapNumbers(form, [&](const Numeric &number) {
    mlir::Value result = results.front();
    results = results.drop_front();
    return Numeric::runTime(number.element, result);
  });
}

Value Elaborator::differentiablePoint(const Value &value) {
  if (!mode.inKernel)
    return error(Diag::NotCompileTime,
                 "a derivative has no value at compile time; take it in a "
                 "kernel, or write a closure: || ...");
  Value point = materialize(mapNumbers(value, [&](const Numeric &number) {
    return isUntyped(number.element) ? convert(number, Element::F32) : number;
  }));
  return holdsFloats(point)
             ? point
             : mismatch("floats as the point of a derivative", point);
}

Value Elaborator::trace(OpenBlock &block, const Value &function,
                        const Value &point) {
  SaveAndRestore readOnly(mode.mayWrite, false);
  Value argument = mapNumbers(point, [&](const Numeric &number) {
    return block.addArgument(number.element, number.shape);
  });
  // A literal, such as the 0 of a constant function, counts as a float.
  Value result = callWith(function, argument);
  if (const auto *number = result.get<Numeric>())
    if (isUntyped(number->element))
      result = convert(*number, Element::F32);
  result = materialize(result);
  if (!result.isData() || numbersIn(result).empty())
    return mismatch("numbers from a function that is differentiated", result);
  create<phase::YieldOp>(llvm::map_to_vector(
      numbersIn(result), [&](auto &each) { return toIr(each); }));
  block.close();
  return result;
}

Value Elaborator::jvp(const Value &function, const Value &point,
                      const Value &direction) {
  Value x = differentiablePoint(point);
  Value dx = materialize(coerce(direction, typeOf(x), "the direction"));
  if (!dx)
    return {};
  SmallVector<mlir::Value> operands;
  for (const Value &part : {x, dx})
    for (const Numeric &number : numbersIn(part))
      operands.push_back(toIr(number));

  OpenBlock block(*this);
  Value y = trace(block, function, x);
  if (!holdsFloats(y))
    return mismatch("floats from a function that is differentiated", y);
  SmallVector<mlir::Type> types(block->back().getOperandTypes());
  llvm::append_range(types, block->back().getOperandTypes());
  auto op = create<phase::JvpOp>(types, operands);
  op.getRegion().push_back(block.take().release());
  mlir::ValueRange results = op.getResults();
  return checked({Aggregate::Kind::Tuple,
                  {take(y, results), take(y, results)},
                  {"value", "tangent"}});
}

Value Elaborator::valueAndGrad(const Value &function, const Value &point) {
  Value x = differentiablePoint(point);
  if (!x)
    return {};
  auto operands =
      llvm::map_to_vector(numbersIn(x), [&](auto &each) { return toIr(each); });

  OpenBlock block(*this);
  Value y = trace(block, function, x);
  const Aggregate *tuple = y.aggregate(Aggregate::Kind::Tuple);
  const Value &first = tuple ? tuple->items.front() : y;
  const auto *number = first.get<Numeric>();
  if (!number || !number->isScalar() || !isFloat(number->element))
    return mismatch("one f32 to take the gradient of (for an array, use "
                    "'jacobian' or 'vjp')",
                    first);
  SmallVector<mlir::Type> types(block->back().getOperandTypes());
  llvm::append_range(types, block->getArgumentTypes());
  auto op = create<phase::GradOp>(types, operands);
  op.getRegion().push_back(block.take().release());
  mlir::ValueRange results = op.getResults();
  return checked({Aggregate::Kind::Tuple,
                  {take(y, results), take(x, results)},
                  {"value", "gradient"}});
}
