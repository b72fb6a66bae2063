// Verifiers of tensors, kernels and programs.

#include "phasec/Dialect/Phase/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

TensorOp phase::lookupTensor(Operation *user, FlatSymbolRefAttr name,
                             SymbolTableCollection &symbols) {
  auto tensor = symbols.lookupNearestSymbolFrom<TensorOp>(user, name);
  if (!tensor)
    user->emitOpError() << name << " is not a tensor";
  return tensor;
}

Type phase::narrowType(Operation *op) {
  auto module = isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>();
  auto type = module->getAttrOfType<TypeAttr>(narrowName);
  return type ? type.getValue() : Float16Type::get(op->getContext());
}

LogicalResult TensorOp::verify() {
  ArrayRef<int64_t> shape = getType().getShape();
  bool perItem = getRole() == Role::Argument || getRole() == Role::Result;
  if (perItem != (!shape.empty() && ShapedType::isDynamic(shape[0])) ||
      ShapedType::isDynamicShape(shape.drop_front(perItem)))
    return emitOpError("has a size '?' that is not the first of an argument "
                       "or a result, or lacks that one");
  if (getColumnar() && (getRole() != Role::Scratch || shape.empty()))
    return emitOpError("is columnar, but is not a scratch array");
  if (getBands() &&
      (getRole() != Role::Derived || !getType().getElementType().isF32() ||
       (getBands() != 1 && getBands() != 32)))
    return emitOpError("needs 1 or 32 bands, of a derived tensor of f32");
  return success();
}

LogicalResult MessageOp::verify() {
  if (!llvm::all_of(getParts(), llvm::IsaPred<StringAttr, TypeAttr>))
    return emitOpError("has a part that is neither a string nor a type");
  return success();
}

LogicalResult phase::verifyKernelRegions(Operation *kernel, Region &count,
                                         Block &body) {
  auto isOneIndex = [](TypeRange types) {
    return types.size() == 1 && types[0].isInteger(32);
  };
  if (!isOneIndex(body.getArgumentTypes()) || body.back().getNumOperands())
    return kernel->emitOpError("needs a body from one i32 to nothing");
  if (!count.empty() && (count.getNumArguments() ||
                         !isOneIndex(count.front().back().getOperandTypes())))
    return kernel->emitOpError("needs a count from nothing to one i32");
  return success();
}

LogicalResult KernelOp::verify() {
  if (getCount().empty() == getMaxItems().has_value())
    return emitOpError("needs both 'count' and 'max_items', or neither");
  if (getReport() && getCount().empty())
    return emitOpError("cannot have a report without a count");
  return verifyKernelRegions(*this, getCount(), *getBody());
}

LogicalResult ProgramOp::verifySymbolUses(SymbolTableCollection &symbols) {
  bool isCalled = false;
  for (auto name : getKernels().getAsRange<FlatSymbolRefAttr>()) {
    auto kernel = symbols.lookupNearestSymbolFrom<KernelOp>(*this, name);
    if (!kernel)
      return emitOpError() << name << " is not a kernel";
    if (kernel.getCount().empty() && std::exchange(isCalled, true))
      return emitOpError() << name << " is a second kernel without a count";
  }
  for (ArrayAttr names : {getInputs(), getOutputs()})
    for (auto name : names.getAsRange<FlatSymbolRefAttr>())
      if (!lookupTensor(*this, name, symbols))
        return failure();
  return success();
}
