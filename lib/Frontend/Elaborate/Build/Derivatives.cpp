// `jvp` and `value_and_grad`, from which the prelude builds other derivatives.

#include "Elaborate/Build/Derivatives.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Parameters.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "phasec/Dialect/Phase/Transforms.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr unsigned maxNestedDerivatives = 16;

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

Value Derivatives::differentiablePoint(const Value &value) {
  if (!mode.inKernel)
    return reporter.error(
        Diag::NotCompileTime,
        "a derivative has no value at compile time; take it in a "
        "kernel, or write a closure: || ...");
  if (depth >= maxNestedDerivatives &&
      reporter.refuse(Diag::TooDeep,
                      "derivatives are nested more than " +
                          Twine(maxNestedDerivatives) +
                          " deep here, and each multiplies the code"))
    return {};
  if (value.is<Instance *>())
    return parameters.valuesOf(value);
  Value point =
      tensorOps.materialize(mapNumbers(value, [&](const Numeric &number) {
        return isUntyped(number.element)
                   ? converter.convert(number, Element::F32)
                   : number;
      }));
  return holdsFloats(point)
             ? point
             : reporter.mismatch("floats as the point of a derivative", point);
}

Value Derivatives::trace(OpenBlock &block, const Value &function,
                         const Value &point, const Value &given) {
  SaveAndRestore readOnly(mode.mayWrite, false);
  SaveAndRestore deeper(depth, depth + 1);
  Value argument = mapNumbers(point, [&](const Numeric &number) {
    return block.addArgument(number.element, number.shape);
  });
  if (given.is<Instance *>())
    argument = parameters.withValues(given, argument);
  // A literal, such as the 0 of a constant function, counts as a float.
  Value result = caller.callWith(function, argument);
  if (const auto *number = result.get<Numeric>())
    if (isUntyped(number->element))
      result = converter.convert(*number, Element::F32);
  result = tensorOps.materialize(result);
  if (!result.isData() || numbersIn(result).empty())
    return reporter.mismatch("numbers from a function that is differentiated",
                             result);
  builder.emit<phase::YieldOp>(llvm::map_to_vector(
      numbersIn(result), [&](auto &each) { return builder.toIr(each); }));
  block.close();
  return result;
}

Value Derivatives::jvp(const Value &function, const Value &point,
                       const Value &direction) {
  Value x = differentiablePoint(point);
  Value dx = tensorOps.materialize(
      typeOps.coerce(direction, typeOps.typeOf(x), "the direction"));
  if (!dx)
    return {};
  SmallVector<mlir::Value> operands;
  for (const Value &part : {x, dx})
    for (const Numeric &number : numbersIn(part))
      operands.push_back(builder.toIr(number));

  OpenBlock block(builder);
  Value y = trace(block, function, x, point);
  if (!holdsFloats(y))
    return reporter.mismatch("floats from a function that is differentiated",
                             y);
  SmallVector<mlir::Type> types(block->back().getOperandTypes());
  llvm::append_range(types, block->back().getOperandTypes());
  auto op = builder.emit<phase::JvpOp>(types, operands);
  op.getRegion().push_back(block.take().release());
  mlir::ValueRange results = op.getResults();
  return arrayOps.checked({Aggregate::Kind::Tuple,
                           {take(y, results), take(y, results)},
                           {"value", "tangent"}});
}

Value Derivatives::valueAndGrad(const Value &function, const Value &point) {
  Value x = differentiablePoint(point);
  if (!x)
    return {};
  auto operands = llvm::map_to_vector(
      numbersIn(x), [&](auto &each) { return builder.toIr(each); });

  OpenBlock block(builder);
  Value y = trace(block, function, x, point);
  const Aggregate *tuple = y.aggregate(Aggregate::Kind::Tuple);
  const Value &first = tuple ? tuple->items.front() : y;
  const auto *number = first.get<Numeric>();
  if (!number || !number->isScalar() || !isFloat(number->element))
    return reporter.mismatch(
        "one f32 to take the gradient of (for an array, use "
        "'jacobian' or 'vjp')",
        first);
  SmallVector<mlir::Type> types(block->back().getOperandTypes());
  llvm::append_range(types, block->getArgumentTypes());
  auto op = builder.emit<phase::GradOp>(types, operands);
  op.getRegion().push_back(block.take().release());
  mlir::ValueRange results = op.getResults();
  return arrayOps.checked({Aggregate::Kind::Tuple,
                           {take(y, results), take(x, results)},
                           {"value", "gradient"}});
}
