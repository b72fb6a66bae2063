// Which values depend on some sources, through ops, branches and loops.

#ifndef PHASEC_LIB_AUTODIFF_DEPENDENCE_H
#define PHASEC_LIB_AUTODIFF_DEPENDENCE_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

class Dependence {
public:
  /// Follows data but not control, and only into results that `admits` accepts.
  explicit Dependence(mlir::ValueRange sources,
                      llvm::function_ref<bool(mlir::Value)> admits = nullptr);

  /// The values that depend on a kernel's `phase.tangent` tables.
  static Dependence onTangents(phase::KernelOp kernel);

  bool contains(mlir::Value value) const { return values.contains(value); }
  bool containsAny(mlir::ValueRange range) const;

  /// Gives each copy in `mapping` the standing of its original.
  void extendTo(const mlir::IRMapping &mapping);

private:
  llvm::DenseSet<mlir::Value> values;
};

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_DEPENDENCE_H
