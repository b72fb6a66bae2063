// The CPU's half of the emitter: an item on each SIMD lane.

#ifndef PHASEC_CONVERSION_CPU_CPUEMITTER_H
#define PHASEC_CONVERSION_CPU_CPUEMITTER_H

#include "../Emitter.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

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

  void emitOp(Operation *op) override;
  /// Whether the op's regions continue the code around it, under its mask.
  bool isInline(Operation *op);
  Value tensorPointer(unsigned parameter) override;
  Lockstep lockstepOf(Operation *) override { return Lockstep::Warp; }
  Value any(Value condition, Lockstep) override;
  Value ofOneItem(Value value, Value condition) override;
  Value longest(Value count) override;
  /// 0, 1, 2, ...
  Value lanes();

  // Memory.cpp

  SmallVector<Value> load(const VectorAccess &run) override;
  void write(const VectorAccess &run, ArrayRef<Value> values,
             phase::Combine combine) override;
  Value claim(phase::ClaimOp op) override;
  Value gatherLocal(const Local &local, Value offset) override;
  bool isConsecutive(Value offset);
  Value offsetOf(const VectorAccess &run);
  Value pointers(Value base, Type element, Value offsets);
  /// One run for each lane, on the stack, to be combined into a tensor.
  struct LaneWrite {
    Address place;
    phase::Combine combine;
    Value offsets, runs;
    Type offsetType;
    int64_t length;
  };
  void combineInto(Value pointer, Value values, phase::Combine combine,
                   bool exclusive);
  void writeByLane(ArrayRef<LaneWrite> writes, Value active);
  void flushAdds();

  // WideArrays.cpp

  using Visitor = function_ref<void(Value first, ArrayRef<Value> elements)>;
  /// Visits an array's elements, a few at a time, in loops where it is wide.
  /// Positions count from `start`.
  void forEachGroup(Value source, int64_t start, Visitor visit);
  void findExpression(Value source, llvm::SetVector<Operation *> &ops,
                      llvm::MapVector<Value, LazyValue> &leaves);
  /// The array on the stack: zero outside the mask, and with room for a whole
  /// number of `width`s.
  Local stage(Value source);
  /// False for any other op.
  bool emitLongSum(Operation *op);
  /// Stages a long result that is sliced, indexed or captured, which would
  /// otherwise take code for each of its elements.
  void stageIfNeededWhole(Operation *op);
  void scatter(phase::ScatterOp op, const Address &place,
               LazyValue value) override;

  // Products.cpp

  LazyValue product(phase::LinearOp linear);
  void outerAdd(phase::OuterAddOp op);

  /// Sets `y` for the items that `isMember` holds for.
  void multiply(phase::LinearOp op, Value matrix, const Local &x,
                const Local &y, Value isMember);
  void addOuter(Value matrix, const Local &left, const Local &right);
  /// A copy of a staged array, with zeros for the other items.
  Local onlyFor(Value isMember, const Local &array);
  void transpose(llvm::MutableArrayRef<Value> rows);

  mlir::LLVM::LLVMFuncOp function;
  int64_t width;
  Value items;
  /// The source block of the op that is being emitted.
  Block *current = nullptr;
  /// Adds that wait for the end of their region, since their order is free.
  SmallVector<LaneWrite> adds;

  /// A region sees copies of the arrays that it captures, so an entry is only
  /// found by code that it dominates.
  struct Staged {
    LazyValue array;
    Local local;
    Value mask;
  };
  llvm::DenseMap<Array *, Staged> staged;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_CPU_CPUEMITTER_H
