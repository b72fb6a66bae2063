// Names for conditions that stay the same where the scheduler has cut a loop in
// pieces, and each piece computes or reads the condition again.

#ifndef PHASEC_LIB_AUTODIFF_CONDITIONS_H
#define PHASEC_LIB_AUTODIFF_CONDITIONS_H

#include "mlir/IR/Operation.h"

#include <map>

namespace phasec::autodiff {

/// A value of `i1`, and whether it holds.
using Condition = std::pair<mlir::Value, bool>;

class Conditions {
public:
  /// In two loops of one block, equal names mean equal at the same index.
  Condition name(mlir::Value value, bool holds);

  /// What holds inside a loop, or on the first side of a branch.
  llvm::SmallVector<Condition> within(mlir::Operation *op);

private:
  void addImplied(mlir::Value value, llvm::SmallVectorImpl<Condition> &found);
  /// The first value seen that is computed in the same way.
  mlir::Value original(mlir::Value value, int depth);

  llvm::DenseMap<mlir::Value, mlir::Value> originals;
  std::map<llvm::SmallVector<const void *>, mlir::Value> computations;
};

/// The loop whose index `value` is, or null.
mlir::Operation *loopOfIndex(mlir::Value value);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_CONDITIONS_H
