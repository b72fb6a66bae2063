// Chooses which values to store and which to compute again, as a minimum cut of
// their data flow.

#ifndef PHASEC_ANALYSIS_VALUECUT_H
#define PHASEC_ANALYSIS_VALUECUT_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseSet.h"

namespace phasec::analysis {

/// What each way to treat a value costs. Nothing means that it is not allowed.
struct ValueCosts {
  std::optional<int64_t> store, compute;
  /// If it is not computed again.
  int64_t leave = 0;
  /// What computing it needs.
  llvm::SmallVector<mlir::Value> inputs = {};
};

struct ValueCut {
  /// In the order in which the values were given.
  llvm::SmallVector<mlir::Value> stored;
  llvm::DenseSet<mlir::Value> computed;
};

/// The cheapest way to have `wanted`; of equal ones, that which computes least.
/// Whatever is not among `values` is free.
ValueCut cutValues(llvm::ArrayRef<mlir::Value> values,
                   llvm::ArrayRef<mlir::Value> wanted,
                   llvm::function_ref<ValueCosts(mlir::Value)> costsOf);

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_VALUECUT_H
