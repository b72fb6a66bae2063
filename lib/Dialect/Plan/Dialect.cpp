// Registers the plan dialect, and verifies its ops.

#include "phasec/Dialect/Plan/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::plan;

#include "Plan/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "Plan/Ops.cpp.inc"

void PlanDialect::initialize() {
  addOperations<ProgramOp, LaunchOp, ClearOp, RepeatOp, ReserveOp, ReleaseOp>();
}

LogicalResult ProgramOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getChunked() && !getCall())
    return emitOpError("cannot be chunked without a call tensor");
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
