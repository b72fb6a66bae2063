// Narrow copies of the matrices that a launch's groups pick.

#ifndef PHASEC_SCHEDULE_GROUPCOPIES_H
#define PHASEC_SCHEDULE_GROUPCOPIES_H

#include "Flatten/SlotBuilder.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::schedule {

/// They are made anew before the launch, which reads each matrix far more often
/// than that does. Each matrix has a unit of its own. After the last comes one
/// of zeros, for an index that is out of range.
class GroupCopies {
public:
  explicit GroupCopies(mlir::SymbolTable &symbols) : symbols(symbols) {}

  struct Copy {
    /// Each has a row for each matrix. `bf16` has no `units`.
    phase::TensorOp packed, units;
  };
  /// For `tile.mma`.
  Copy of(phase::LinearOp product);

  /// Gives the tensors to clear and the launches that make the copies asked for
  /// since the last time.
  llvm::SmallVector<mlir::Operation *> addSteps(tile::KernelOp reader);

private:
  using Key = std::pair<phase::TensorOp, int>;

  phase::TensorOp addTensor(phase::TensorOp master, llvm::StringRef suffix,
                            mlir::RankedTensorType type);

  mlir::SymbolTable &symbols;
  /// By master, and whether it is transposed.
  llvm::DenseMap<Key, phase::TensorOp> packed;
  llvm::DenseMap<phase::TensorOp, phase::TensorOp> units;
  llvm::SetVector<Key> wanted;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_GROUPCOPIES_H
