// Builders and verifiers of the ops that read and write tensors.

#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

RankedTensorType phase::contentsOf(Value handle) {
  if (auto table = dyn_cast<TableType>(handle.getType()))
    return table.getContents();
  return cast<SinkType>(handle.getType()).getContents();
}

TensorOp phase::tensorOf(Value handle) {
  Operation *op = handle.getDefiningOp();
  if (auto tangent = dyn_cast<TangentOp>(op))
    return tensorOf(tangent.getTable());
  auto table = dyn_cast<TableOp>(op);
  return SymbolTable::lookupNearestSymbolFrom<TensorOp>(
      op, table ? table.getTensorAttr() : cast<SinkOp>(op).getTensorAttr());
}

static LogicalResult verifyView(Operation *op, FlatSymbolRefAttr name,
                                SymbolTableCollection &symbols) {
  TensorOp tensor = lookupTensor(op, name, symbols);
  if (!tensor)
    return failure();
  RankedTensorType view = contentsOf(op->getResult(0)), type = tensor.getType();
  if (op->hasAttr(ofGroup) && type.getRank())
    type = type.clone(type.getShape().drop_front());
  bool reshapes = view.hasStaticShape() && type.hasStaticShape() &&
                  !tensor.getColumnar() && sizeOf(view) == sizeOf(type) &&
                  view.getElementType() == type.getElementType();
  if (view != type && !reshapes)
    return op->emitOpError() << "cannot view " << type << " as " << view;
  return success();
}

void TableOp::build(OpBuilder &builder, OperationState &state,
                    TensorOp tensor) {
  build(builder, state, TableType::get(builder.getContext(), tensor.getType()),
        tensor.getSymName());
}

LogicalResult TableOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyView(*this, getTensorAttr(), symbols);
}

void SinkOp::build(OpBuilder &builder, OperationState &state, TensorOp tensor) {
  build(builder, state, SinkType::get(builder.getContext(), tensor.getType()),
        tensor.getSymName());
}

LogicalResult SinkOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyView(*this, getTensorAttr(), symbols);
}

static LogicalResult verifyPart(Operation *op, Value handle, size_t indices,
                                Type part) {
  RankedTensorType contents = contentsOf(handle);
  if (indices > contents.getShape().size())
    return op->emitOpError("has more indices than the tensor has axes");
  if (part != rowType(contents, indices))
    return op->emitOpError()
           << "expects " << rowType(contents, indices) << ", not " << part;
  return success();
}

void GatherOp::build(OpBuilder &builder, OperationState &state, Value table,
                     ValueRange indices) {
  build(builder, state, rowType(contentsOf(table), indices.size()), table,
        indices);
}

LogicalResult GatherOp::verify() {
  return verifyPart(*this, getTable(), getIndices().size(), getType());
}

LogicalResult ScatterOp::verify() {
  Type element = getElementTypeOrSelf(getValue());
  if (getCombine() != Combine::Set && element.getIntOrFloatBitWidth() != 32)
    return emitOpError("can only combine f32 and i32");
  if (getCombine() == Combine::Append) {
    auto isList = [](Type type) {
      return shapeOf(type).size() == 1 && rowType(type).isInteger(32);
    };
    if (!getIndices().empty() || !isList(getValue().getType()) ||
        !isList(contentsOf(getSink())))
      return emitOpError("appends a list of i32 to another, without indices");
    return success();
  }
  return verifyPart(*this, getSink(), getIndices().size(),
                    getValue().getType());
}

LogicalResult ClaimOp::verify() {
  if ((*this)->getParentOfType<MapOp>() || (*this)->getParentOfType<ScanOp>())
    return emitOpError("is inside a loop");
  return verifyPart(*this, getSink(), 1, getType());
}

ValueRange phase::groupOf(Operation *op) {
  if (auto product = dyn_cast<LinearOp>(op))
    return product.getIndices();
  auto outer = dyn_cast<OuterAddOp>(op);
  return outer ? ValueRange(outer.getIndices()) : ValueRange();
}

static LogicalResult verifyMatrix(Operation *op, Value rows, Value columns) {
  Type expected = stackedType(columns.getType(), sizeOf(rows.getType()));
  RankedTensorType contents = contentsOf(op->getOperand(0));
  size_t axes = groupOf(op).size();
  if (axes > contents.getShape().size() || !contents.hasStaticShape() ||
      rowType(contents, axes) != expected)
    return op->emitOpError()
           << "expects a matrix of " << expected << ", not " << contents;
  return success();
}

void LinearOp::build(OpBuilder &builder, OperationState &state, Value matrix,
                     Value input, ValueRange indices, bool transposed) {
  int64_t outputs = contentsOf(matrix).getDimSize(indices.size() + transposed);
  build(builder, state, stackedType(builder.getF32Type(), outputs), matrix,
        input, indices, transposed);
}

LogicalResult LinearOp::verify() {
  return getTransposed() ? verifyMatrix(*this, getInput(), getResult())
                         : verifyMatrix(*this, getResult(), getInput());
}

LogicalResult OuterAddOp::verify() {
  return verifyMatrix(*this, getRows(), getColumns());
}
