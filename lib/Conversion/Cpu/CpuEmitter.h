// The CPU's half of the emitter: an item on each SIMD lane.

#ifndef PHASEC_CONVERSION_CPU_CPUEMITTER_H
#define PHASEC_CONVERSION_CPU_CPUEMITTER_H

#include "../Emitter.h"

namespace phasec::conversion {

class CpuEmitter final : public Emitter {
public:
  /// Declares `void(void *const *pointers, i32 worker, i32 workers)`.
  static mlir::LLVM::LLVMFuncOp declare(mlir::OpBuilder &builder,
                                        tile::KernelOp kernel,
                                        llvm::StringRef name);

  CpuEmitter(tile::KernelOp kernel, mlir::LLVM::LLVMFuncOp function);

  int64_t emitKernel() override;

private:
  // CpuEmitter.cpp

  Value tensorPointer(unsigned parameter) override;
  Lockstep lockstepOf(Operation *) override { return Lockstep::Warp; }
  Value any(Value condition, Lockstep) override;
  Value longest(Value count) override;
  /// 0, 1, 2, ...
  Value lanes();

  // Memory.cpp

  SmallVector<Value> load(const Run &run) override;
  void write(const Run &run, ArrayRef<Value> values,
             phase::Combine combine) override;
  Value gatherLocal(const Local &local, Value offset) override;
  bool isConsecutive(Value offset);
  Value offsetOf(const Run &run);
  Value pointers(Value base, Type element, Value offsets);
  void combineInto(Value pointer, ArrayRef<Value> values,
                   phase::Combine combine, bool exclusive);

  // Products.cpp

  Held product(Operation *op, Value matrix, Held input) override;
  void outerAdd(phase::OuterAddOp op) override;
  /// The array on the stack, padded to `length` and zero outside the mask.
  Value stage(Array &array, int64_t length);
  void transpose(llvm::MutableArrayRef<Value> rows);

  mlir::LLVM::LLVMFuncOp function;
  int64_t width;
  Value items;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_CPU_CPUEMITTER_H
