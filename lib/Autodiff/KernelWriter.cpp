// A builder for the tensors, kernels and programs that autodiff adds to a
// module.

#include "KernelWriter.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

TensorOp KernelWriter::addTensor(Role role, const Twine &label,
                                 ArrayRef<int64_t> shape, Type element) {
  OpBuilder detached(getContext());
  std::string symbol = label.str();
  llvm::replace(symbol, ':', '.');
  auto tensor =
      TensorOp::create(detached, getLoc(), role, StringRef(symbol).ltrim('@'),
                       RankedTensorType::get(shape, element));
  tensor.setLabel(label.str());
  symbols.insert(tensor);
  return tensor;
}

TensorOp KernelWriter::addRows(Role role, const Twine &label, Type row,
                               SmallVectorImpl<Attribute> &list) {
  SmallVector<int64_t> shape{ShapedType::kDynamic};
  llvm::append_range(shape, shapeOf(row));
  TensorOp rows = addTensor(role, label, shape, getElementTypeOrSelf(row));
  list.push_back(FlatSymbolRefAttr::get(rows));
  return rows;
}

void KernelWriter::addProgram(StringRef name, ArrayRef<Attribute> kernels,
                              ArrayRef<Attribute> inputs,
                              ArrayRef<Attribute> outputs) {
  setInsertionPointToEnd(module.getBody());
  ProgramOp::create(*this, name, getArrayAttr(kernels), getArrayAttr(inputs),
                    getArrayAttr(outputs));
}

Value KernelWriter::number(float value) {
  return arith::ConstantOp::create(*this, getF32FloatAttr(value));
}

Value KernelWriter::total(Value value) {
  return isa<ShapedType>(value.getType()) ? SumOp::create(*this, value) : value;
}

Value KernelWriter::times(Value value, Value scalar) {
  if (isa<ShapedType>(value.getType()))
    scalar = SplatOp::create(*this, value.getType(), scalar);
  return arith::MulFOp::create(*this, value, scalar);
}

Value KernelWriter::convert(Value value, Type element) {
  Type type = valueType(shapeOf(value.getType()), element);
  if (type == value.getType())
    return value;
  if (element.isF32())
    return arith::ExtFOp::create(*this, type, value);
  return arith::TruncFOp::create(*this, type, value);
}

Value KernelWriter::readRow(TensorOp rows, KernelOp kernel) {
  Value table = TableOp::create(*this, rows);
  return convert(GatherOp::create(*this, table, kernel.getItem()),
                 getF32Type());
}

void KernelWriter::writeRow(TensorOp rows, KernelOp kernel, Value value) {
  value = convert(value, rows.getType().getElementType());
  ScatterOp::create(*this, Combine::Set, SinkOp::create(*this, rows),
                    kernel.getItem(), value);
}

Value KernelWriter::withRule(Value a, Value b, Formula value, Formula rule) {
  auto custom = CustomOp::create(*this, a.getType(), ValueRange{a, b});
  InsertionGuard guard(*this);
  auto open = [&](Region &region, TypeRange types) {
    SmallVector<Location> places(types.size(), getLoc());
    return createBlock(&region, {}, types, places)->getArguments();
  };
  auto in = open(custom.getPrimal(), {a.getType(), b.getType()});
  YieldOp::create(*this, value(in[0], in[1]));
  in = open(custom.getTangent(),
            {a.getType(), b.getType(), a.getType(), b.getType()});
  YieldOp::create(*this, rule(in[2], in[1]));
  return custom.getResult(0);
}

Value KernelWriter::intercept(Value value, function_ref<Value()> build) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  setInsertionPointAfterValue(value);
  Value made = build();
  for (OpOperand *use : uses)
    use->set(made);
  return made;
}
