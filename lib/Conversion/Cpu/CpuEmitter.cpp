// The frame of a CPU kernel: which items a worker takes, and where adds land.

#include "CpuEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

LLVM::LLVMFuncOp CpuEmitter::declare(OpBuilder &builder, tile::KernelOp kernel,
                                     StringRef name) {
  MLIRContext *context = builder.getContext();
  Type i32 = builder.getI32Type();
  return LLVM::LLVMFuncOp::create(
      builder, kernel.getLoc(), name,
      LLVM::LLVMFunctionType::get(
          LLVM::LLVMVoidType::get(context),
          {LLVM::LLVMPointerType::get(context), i32, i32}));
}

CpuEmitter::CpuEmitter(tile::KernelOp kernel, LLVM::LLVMFuncOp function)
    : Emitter(kernel, function, kernel.getScheduleAttr().getWidth()),
      function(function), width(schedule.getWidth()) {}

int64_t CpuEmitter::emitKernel() {
  Value count = emitCount();
  if (code.varies(count))
    count = code.unpack(count, 0);
  int64_t blockItems = width * schedule.getWarps();
  Value worker = function.getArgument(1), workers = function.getArgument(2);
  Value share = code.i32(blockItems);
  // Where all items cost the same, each worker takes one stretch of them, so
  // its cache lines and its prefetches stay its own. Otherwise it takes every
  // n-th block.
  if (!kernel.walk([](phase::ScanOp) { return WalkResult::interrupt(); })
           .wasInterrupted()) {
    Value blocks = code.div(code.add(count, blockItems - 1), blockItems);
    share = code.mul(code.binary<arith::DivUIOp>(
                         code.add(blocks, code.add(workers, -1)), workers),
                     blockItems);
  }
  code.forRange(code.mul(worker, share), count, code.mul(workers, share),
                [&](Value block) {
                  Value end = code.binary<arith::MinUIOp>(
                      code.add(block, share), count);
                  code.forRange(block, end, code.i32(width), [&](Value first) {
                    items = code.add(lanes(), first);
                    emitItem(items, code.less(items, count));
                  });
                });
  code.create<LLVM::ReturnOp>(ValueRange());
  return code.stackBytes();
}

bool CpuEmitter::isInline(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return IrBuilder::asInteger(scalar(branch.getCondition())).has_value();
  return unrolledCount(op).has_value();
}

void CpuEmitter::emitOp(Operation *op) {
  current = op->getBlock();
  if (op->getNumRegions() && !isInline(op)) {
    llvm::SaveAndRestore own(adds, {});
    Emitter::emitOp(op);
  } else if (auto outer = dyn_cast<phase::OuterAddOp>(op)) {
    outerAdd(outer);
  } else if (!emitLongSum(op)) {
    if (auto linear = dyn_cast<phase::LinearOp>(op))
      bind(linear, product(linear));
    else
      Emitter::emitOp(op);
    stageIfNeededWhole(op);
  }
  if (!adds.empty() && op->getNextNode() == op->getBlock()->getTerminator() &&
      !isInline(op->getParentOp()))
    flushAdds();
}

Value CpuEmitter::tensorPointer(unsigned parameter) {
  Value table = function.getArgument(0);
  return code.load(table.getType(),
                   code.create<LLVM::GEPOp>(table.getType(), table.getType(),
                                            table, LLVM::GEPArg(parameter)));
}

Value CpuEmitter::lanes() {
  return code.constant(code.builder.getI32VectorAttr(
      llvm::to_vector(llvm::seq<int32_t>(width))));
}

Value CpuEmitter::any(Value condition, Lockstep) {
  if (!code.varies(condition))
    return condition;
  return code.create<vector::ReductionOp>(vector::CombiningKind::OR, condition);
}

Value CpuEmitter::ofOneItem(Value value, Value condition) {
  if (!code.varies(value))
    return value;
  return code.create<vector::ReductionOp>(vector::CombiningKind::MAXUI,
                                          code.orZero(condition, value));
}

// The item that `ofOneItem` picks has the largest value.
Value CpuEmitter::longest(Value count) { return ofOneItem(count, mask); }
