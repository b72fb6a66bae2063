// What it costs when every item of a kernel computes the same array for itself.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_REPEATEDWORK_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_REPEATEDWORK_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The arithmetic that gives a value, for one run of `block`. It leaves out
/// the ops there that `counts` refuses, and all that only they need.
double workOf(mlir::Value value, mlir::Block &block,
              function_ref<bool(mlir::Operation *)> counts);

/// Ask it before the kernel is changed.
class RepeatedWork {
public:
  explicit RepeatedWork(phase::KernelOp kernel);

  /// For an extract or a slice of such an array, the most work that its part
  /// may take on its own, before the whole array is the better way.
  std::optional<double> allowanceFor(mlir::Operation *read);

private:
  bool isRepeated(mlir::Operation *op);

  llvm::DenseSet<mlir::StringAttr> written;
  llvm::DenseSet<mlir::Operation *> repeated;
  llvm::DenseMap<mlir::Value, double> wholes;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_REPEATEDWORK_H
