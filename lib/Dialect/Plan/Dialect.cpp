// Registers the plan dialect, and verifies its ops.

#include "phasec/Dialect/Plan/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::plan;

#include "Plan/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "Plan/Ops.cpp.inc"

void PlanDialect::initialize() {
  addOperations<ProgramOp, LaunchOp, ClearOp, RepeatOp, ReserveOp, ReleaseOp,
                MemberOp, ExchangeOp>();
}

int64_t plan::bundleOf(phase::KernelOp kernel) {
  auto members = kernel->getAttrOfType<IntegerAttr>(bundleName);
  return members ? members.getInt() : 1;
}

LogicalResult MemberOp::verify() {
  auto kernel = (*this)->getParentOfType<phase::KernelOp>();
  if (!kernel || getItem() != kernel.getItem())
    return emitOpError("takes the item of a phase.kernel");
  return success();
}

LogicalResult ExchangeOp::verify() {
  auto kernel = dyn_cast<phase::KernelOp>((*this)->getParentOp());
  if (!kernel)
    return emitOpError("must be at the top level of a phase.kernel");
  if (!getType().getRank() || phase::rowType(getType()) != getInput().getType())
    return emitOpError("must give an array of its input's type");
  int64_t span = getType().getDimSize(0) * int64_t(getStride());
  if (!span || bundleOf(kernel) % span)
    return emitOpError("has a digit that does not divide the bundle");
  return success();
}

LogicalResult ProgramOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getChunked() && !getCall())
    return emitOpError("cannot be chunked without a call tensor");
  if (getChunkItems() && (!getChunked() || !*getChunkItems()))
    return emitOpError("needs to be chunked, and chunk_items above zero");
  if (getCall() && !phase::lookupTensor(*this, getCallAttr(), symbols))
    return failure();
  for (ArrayAttr names : {getInputs(), getOutputs()})
    for (auto name : names.getAsRange<FlatSymbolRefAttr>())
      if (!phase::lookupTensor(*this, name, symbols))
        return failure();
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!symbols.lookupNearestSymbolFrom<tile::KernelOp>(*this, getKernelAttr()))
    return emitOpError() << getKernelAttr() << " is not a tile.kernel";
  return success();
}

LogicalResult ClearOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return success(phase::lookupTensor(*this, getTensorAttr(), symbols));
}

LogicalResult RepeatOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getTimes().has_value() == getLeastItems().has_value())
    return emitOpError("needs either times or least_items");
  if (getLeastItems() && !getParentOp().getMaxItems())
    return emitOpError("can count items only in a program with max_items");
  return success(!getProgress() ||
                 phase::lookupTensor(*this, getProgressAttr(), symbols));
}

static LogicalResult expectScratch(Operation *op, FlatSymbolRefAttr name,
                                   SymbolTableCollection &symbols) {
  phase::TensorOp tensor = phase::lookupTensor(op, name, symbols);
  if (tensor && tensor.getRole() != phase::Role::Scratch)
    return op->emitOpError() << name << " is not scratch";
  return success(tensor);
}

LogicalResult ReserveOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return expectScratch(*this, getTensorAttr(), symbols);
}

LogicalResult ReleaseOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return expectScratch(*this, getTensorAttr(), symbols);
}
