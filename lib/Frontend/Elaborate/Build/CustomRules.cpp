// `detach` and `with_tangent`, which change a value's derivative.

#include "Elaborate/Build/CustomRules.h"

#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"

using namespace phasec;
using namespace phasec::frontend;

Value CustomRules::detach(const Value &value) {
  if (value.isKnown())
    return value;
  return mapNumbers(tensorOps.materialize(value), [&](const Numeric &number) {
    if (number.known || !isFloat(number.element))
      return number;
    return Numeric::runTime(
        number.element,
        builder.emit<phase::DetachOp>(number.ir.getType(), number.ir));
  });
}

/// The blocks around `custom` are in no region yet, so MLIR's own search for
/// values from above would not see theirs.
static bool captures(phase::CustomOp custom) {
  bool found = false;
  custom.walk([&](mlir::Operation *op) {
    for (mlir::Value operand : op->getOperands()) {
      mlir::Operation *owner = operand.getParentBlock()->getParentOp();
      found |= op != custom && (!owner || !custom->isAncestor(owner));
    }
  });
  return found;
}

Value CustomRules::withTangent(const Value &function, const Value &rule,
                               ArrayRef<Value> inputs) {
  if (llvm::all_of(inputs, std::mem_fn(&Value::isKnown)))
    return caller.callWith(function, inputs);
  std::vector<Numeric> operands;
  for (const Value &input : inputs) {
    MaybeNumeric operand = converter.numeric(input);
    if (!operand || !(operand = converter.withType(*operand)))
      return {};
    operands.push_back(*operand);
  }
  SaveAndRestore readOnly(mode.mayWrite, false);
  SaveAndRestore silent(mode.mayPrint, false);
  auto addArguments = [&](OpenBlock &block, bool withTangents) {
    SmallVector<Value> arguments;
    for (const Numeric &operand : operands)
      arguments.push_back(block.addArgument(operand.element, operand.shape));
    for (const Numeric &operand : operands)
      if (withTangents && isFloat(operand.element))
        arguments.push_back(block.addArgument(operand.element, operand.shape));
    return arguments;
  };
  auto irOf = [&](ArrayRef<Numeric> numbers) {
    return llvm::map_to_vector(numbers,
                               [&](auto &each) { return builder.toIr(each); });
  };

  OpenBlock primal(builder);
  Value result = tensorOps.materialize(
      caller.callWith(function, addArguments(primal, false)));
  std::vector<Numeric> results = numbersIn(result);
  if (!result.isData() || results.empty() ||
      !llvm::all_of(results, [](auto &each) { return isFloat(each.element); }))
    return reporter.mismatch("floats from a function with a tangent rule",
                             result);
  auto yield = builder.emit<phase::YieldOp>(irOf(results));
  primal.close();

  OpenBlock tangent(builder);
  Value change = caller.callWith(rule, addArguments(tangent, true));
  change = tensorOps.materialize(
      typeOps.coerce(change, typeOps.typeOf(result), "the rule's tangent"));
  if (!change)
    return {};
  builder.emit<phase::YieldOp>(irOf(numbersIn(change)));
  tangent.close();

  auto custom =
      builder.emit<phase::CustomOp>(yield.getOperandTypes(), irOf(operands));
  custom.getPrimal().push_back(primal.take().release());
  custom.getTangent().push_back(tangent.take().release());
  if (captures(custom))
    return reporter.error(
        Diag::Capture,
        "a function with a tangent rule, or the rule, uses a run-time "
        "value from outside; pass it as a further argument");
  size_t next = 0;
  return mapNumbers(result, [&](const Numeric &number) {
    return Numeric::runTime(number.element, custom.getResult(next++));
  });
}
