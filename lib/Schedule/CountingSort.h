// The launches that list items in the order of their groups.

#ifndef PHASEC_SCHEDULE_COUNTINGSORT_H
#define PHASEC_SCHEDULE_COUNTINGSORT_H

#include "Flatten/SlotBuilder.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::schedule {

struct ItemsToSort {
  /// The new symbols go before it, and are named after it.
  mlir::SymbolOpInterface kernel;
  mlir::Location loc;
  /// Any items past `items` are left out.
  int64_t items, groups;
  llvm::function_ref<mlir::Value(SlotBuilder &)> createCount;
  llvm::function_ref<mlir::Value(SlotBuilder &, mlir::Value index)> createGroup;
};

/// With `counts` cleared, the launches write the items' indices to `order`.
struct CountingSort {
  phase::TensorOp counts, order;
  llvm::SmallVector<tile::KernelOp> launches;
};

CountingSort addCountingSort(const ItemsToSort &what,
                             mlir::SymbolTable &symbols);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_COUNTINGSORT_H
