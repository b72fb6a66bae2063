// Replaces the program by one LLVM function for each tile.kernel.

#include "Cpu/CpuEmitter.h"
#include "Gpu/GpuEmitter.h"

#include "phasec/Conversion/Passes.h"
#include "phasec/Dialect/Simt/Ops.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>

namespace phasec::conversion {
#define GEN_PASS_DEF_LOWERKERNELSPASS
#include "Tile/ConversionPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The same on every machine, and so little that a GPU thread's local memory
/// also has room for spills.
static constexpr int64_t mostBytesPerItem = 384 * 1024;

std::string conversion::kernelSymbol(StringRef name, size_t number) {
  std::string symbol = ("k" + Twine(number) + "_" + name.take_front(100)).str();
  std::ranges::replace_if(
      symbol, [](char c) { return !llvm::isAlnum(c); }, '_');
  return symbol;
}

static WalkResult findPlainProduct(Operation *op) {
  return isa<tile::MmaOp, phase::LinearOp, phase::OuterAddOp>(op) &&
                 !tile::isInFragments(op->getOperand(1).getType())
             ? WalkResult::interrupt()
             : WalkResult::advance();
}

namespace {
struct LowerKernels : conversion::impl::LowerKernelsPassBase<LowerKernels> {
  using Base::Base;

  LogicalResult lower(OpBuilder &builder, tile::KernelOp kernel,
                      size_t number) {
    if (!kernel.getSchedule())
      return kernel.emitError("this kernel has no schedule");
    if (target.isGpu() && kernel.walk(findPlainProduct).wasInterrupted())
      return kernel.emitError("this kernel's products have no layout");
    std::string name = kernelSymbol(kernel.getSymName(), number);
    LLVM::LLVMFuncOp function =
        target.isGpu() ? GpuEmitter::declare(builder, kernel, name)
                       : CpuEmitter::declare(builder, kernel, name);
    std::unique_ptr<Emitter> emitter;
    if (target.isGpu())
      emitter = std::make_unique<GpuEmitter>(kernel, function, target);
    else
      emitter = std::make_unique<CpuEmitter>(kernel, function);
    function->setAttr(localBytesAttribute,
                      builder.getI64IntegerAttr(emitter->emitKernel()));
    int64_t bytes = emitter->stackBytes() /
                    (target.isGpu() ? 1 : kernel.getScheduleAttr().getWidth());
    if (bytes > mostBytesPerItem)
      return emitError(kernel.getLoc())
             << "the arrays of one item take " << bytes / 1024
             << " KiB here, and the limit is " << mostBytesPerItem / 1024
             << " KiB; use smaller arrays or lower loop limits";
    return success();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto program = llvm::to_vector(llvm::make_pointer_range(*module.getBody()));
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    for (auto [number, kernel] :
         llvm::enumerate(llvm::to_vector(module.getOps<tile::KernelOp>())))
      if (failed(lower(builder, kernel, number)))
        return signalPassFailure();
    for (Operation *op : program)
      op->erase();
  }
};
} // namespace
