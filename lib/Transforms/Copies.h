// The narrow copies of a tensor, and the kernels that keep them up to date.

#ifndef PHASEC_TRANSFORMS_COPIES_H
#define PHASEC_TRANSFORMS_COPIES_H

#include "UpkeepBuilder.h"

namespace phasec::transforms {

/// Copies in `f16` count in a unit. That follows from the master's largest
/// finite element alone, so a resumed run rounds as one that never stopped.
class Copies {
public:
  Copies(phase::TensorOp master, mlir::SymbolTable &symbols);

  /// Packed for `tile.mma`, if `columns` is the length of the master's rows. In
  /// the master's own order, if it is zero.
  phase::TensorOp get(int64_t columns, bool transposed);
  /// Keeps the unit above every element, and names it in the master's `bound`.
  /// While every sum with it `isRectified`, negative elements do not count.
  void bound(bool isRectified);
  /// What was read from a copy, in the master's terms.
  mlir::Value scale(UpkeepBuilder &builder, mlir::Value read);

  /// Repeats a write to the master in the copies, or notes that they are stale.
  /// `isSole` says that its kernel has no other.
  void follow(mlir::Operation *write, bool isSole);

  /// Kernels, made once all copies are known. `Watch` or `Expire` comes before
  /// the writes. `Measure` and `Renew` come after, in order, and have items
  /// only if needed.
  ///
  /// After `Expire`, `Attempt` and `Correct` do the same, but read a table only
  /// once: it is copied in its present unit while it is measured, and again
  /// only if that proves to be the wrong one.
  enum class Task : uint8_t { Watch, Expire, Measure, Renew, Attempt, Correct };
  /// Null if there is nothing to do.
  phase::KernelOp kernelFor(Task task);

  /// Whether it is so large that a sweep takes longer than its launch.
  bool isLargeTable();
  /// A kernel that raises `differs` to 1 if an element of the copies is not the
  /// master's, in the present unit. It also mends that, unless they `areInUse`.
  phase::KernelOp
  createComparison(phase::TensorOp differs,
                   llvm::function_ref<mlir::Value(UpkeepBuilder &)> areInUse);
  /// Comes after that, and gives whether the master needs another unit. Makes
  /// `Renew` due if it does, or if the copies still `areWrong`.
  mlir::Value concludeComparison(UpkeepBuilder &builder, mlir::Value areWrong);

private:
  struct Copy {
    phase::TensorOp tensor;
    int64_t columns;
    bool transposed;
  };
  struct Place {
    mlir::RankedTensorType view;
    llvm::SmallVector<mlir::Value> indices;
  };
  /// A kernel over the master, as an array of elements or of short runs.
  struct Sweep {
    phase::KernelOp kernel;
    llvm::SmallVector<int64_t> shape;
    /// What an item has read, each with its position.
    llvm::SmallVector<std::pair<mlir::Value, mlir::Value>> runs;
  };

  phase::TensorOp addTensor(llvm::StringRef suffix,
                            mlir::RankedTensorType type);
  static Place locate(UpkeepBuilder &builder, const Copy &copy,
                      mlir::Value position, llvm::ArrayRef<int64_t> shape);
  void set(UpkeepBuilder &builder, mlir::Value position, mlir::Value rounded,
           llvm::ArrayRef<int64_t> shape);
  mlir::Value sizeOfLargest(UpkeepBuilder &builder,
                            llvm::ArrayRef<mlir::Value> elements);
  mlir::Value unitFor(UpkeepBuilder &builder, mlir::Value size);
  mlir::Value isStale(UpkeepBuilder &builder);
  mlir::Value isDue(UpkeepBuilder &builder, Task task);
  /// Whether its one copy is in its own order.
  bool isTable() const { return copies.size() == 1 && !copies[0].columns; }
  phase::KernelOp createReset(bool expires);
  /// Raises `measure`, if there is one, to the size of the largest element.
  Sweep openSweep(UpkeepBuilder &builder, llvm::StringRef suffix,
                  bool usesCopies, phase::TensorOp measure,
                  llvm::function_ref<mlir::Value()> isDue = nullptr);
  phase::KernelOp createSweep(Task task);

  phase::TensorOp master;
  mlir::SymbolTable &symbols;
  llvm::SmallVector<Copy> copies;
  /// If set, every element is below the unit over 2^this.
  std::optional<int64_t> shrinkage;
  bool negativesCount = false;
  /// The size of the largest element that was written, and of the largest of
  /// all if that was measured. Without units, there is only `written`.
  phase::TensorOp written, peak, unit;
  /// The unit of the last attempt. `Correct` cannot ask `unit`, which it
  /// writes.
  phase::TensorOp attempted;
  /// The size of the largest element that a comparison has met.
  phase::TensorOp compared;
  std::array<phase::KernelOp, 6> kernels;
};

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_COPIES_H
