// Builders and verifiers of the ops that make arrays and take them apart.

#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec::phase;

static LogicalResult expectType(Operation *op, Type actual, Type expected) {
  if (actual == expected)
    return success();
  return op->emitOpError() << "expects " << expected << ", not " << actual;
}

static LogicalResult expectRow(Operation *op, Type row, Type array) {
  if (shapeOf(array).empty())
    return op->emitOpError("expects an array with an axis");
  return expectType(op, row, rowType(array));
}

LogicalResult SplatOp::verify() {
  return expectType(*this, getInput().getType(),
                    getElementTypeOrSelf(getType()));
}

void SumOp::build(OpBuilder &builder, OperationState &state, Value input) {
  build(builder, state, getElementTypeOrSelf(input), input);
}

LogicalResult SumOp::verify() {
  return expectType(*this, getType(), getElementTypeOrSelf(getInput()));
}

void StackOp::build(OpBuilder &builder, OperationState &state,
                    ValueRange inputs) {
  build(builder, state, stackedType(inputs[0].getType(), inputs.size()),
        inputs);
}

LogicalResult StackOp::verify() {
  if (getInputs().empty() || !llvm::all_equal(getInputs().getTypes()))
    return emitOpError("expects one or more inputs of one type");
  return expectType(*this, getType(),
                    stackedType(getOperand(0).getType(), getNumOperands()));
}

static Type concatenated(ValueRange inputs) {
  int64_t length = 0;
  for (Value input : inputs)
    length += shapeOf(input.getType())[0];
  return stackedType(rowType(inputs[0].getType()), length);
}

void ConcatOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs) {
  build(builder, state, concatenated(inputs), inputs);
}

LogicalResult ConcatOp::verify() {
  if (getInputs().empty() || shapeOf(getType()).empty())
    return emitOpError("expects one or more arrays");
  for (Value input : getInputs())
    if (failed(expectRow(*this, rowType(getType()), input.getType())))
      return failure();
  return expectType(*this, getType(), concatenated(getInputs()));
}

void SliceOp::build(OpBuilder &builder, OperationState &state, Value input,
                    int64_t offset, int64_t length) {
  build(builder, state, stackedType(rowType(input.getType()), length), input,
        offset);
}

LogicalResult SliceOp::verify() {
  Type input = getInput().getType();
  if (shapeOf(getType()).empty())
    return emitOpError("expects an array with an axis");
  if (failed(expectRow(*this, rowType(getType()), input)))
    return failure();
  int64_t offset = getOffset();
  if (offset < 0 || offset + shapeOf(getType())[0] > shapeOf(input)[0])
    return emitOpError("reaches outside its input");
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (sizeOf(getType()) != sizeOf(getInput().getType()) ||
      getElementTypeOrSelf(getType()) != getElementTypeOrSelf(getInput()))
    return emitOpError("changes the number or the type of the elements");
  return success();
}

void ExtractOp::build(OpBuilder &builder, OperationState &state, Value array,
                      Value index) {
  build(builder, state, rowType(array.getType()), array, index);
}

LogicalResult ExtractOp::verify() {
  return expectRow(*this, getType(), getArray().getType());
}

LogicalResult InsertOp::verify() {
  return expectRow(*this, getValue().getType(), getType());
}
