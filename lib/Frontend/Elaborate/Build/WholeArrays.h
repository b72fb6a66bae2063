// Whether an item should hold an array whole, or compute the parts it reads.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_WHOLEARRAYS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_WHOLEARRAYS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The arithmetic that gives a value, for one run of `block`. It leaves out
/// the ops there that `counts` refuses, and all that only they need.
double workOf(mlir::Value value, mlir::Block &block,
              function_ref<bool(mlir::Operation *)> counts);

/// For the arrays of a kernel that an item could hold.
class WholeArrays {
public:
  WholeArrays() = default;
  explicit WholeArrays(phase::KernelOp kernel);

  /// Whether a part of an op's results is only to be taken from those.
  bool staysWhole(mlir::Operation *op) const {
    return fixed.contains(op) || held.contains(op);
  }
  bool isWorthTakingApart(mlir::Value array) const;
  /// For an extract or a slice, the most work that its part may take on its
  /// own, before the whole array is the better way. Ask before any is replaced.
  std::optional<double> allowanceFor(mlir::Operation *read);

private:
  bool isRepeated(mlir::Operation *op) const;
  bool isFixed(mlir::Operation *op) const;

  llvm::DenseSet<mlir::StringAttr> written;
  /// The ops whose results are the same for all items; those that may not be
  /// copied; and those whose results an item has at hand.
  llvm::DenseSet<mlir::Operation *> repeated, fixed, held;
  /// The arrays that follow from a matrix of a fixed op.
  llvm::DenseSet<mlir::Value> tokens;
  llvm::DenseMap<mlir::Value, double> work;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_WHOLEARRAYS_H
