// The launches that list items in the order of their groups.

#ifndef PHASEC_SCHEDULE_COUNTINGSORT_H
#define PHASEC_SCHEDULE_COUNTINGSORT_H

#include "Flatten/SlotBuilder.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::schedule {

/// Items are sorted within windows that hold about this many for each group.
/// In a longer one they would only queue for the same counters.
constexpr int64_t itemsPerCounter = 256;

struct ItemsToSort {
  /// The new symbols go before it, and are named after it.
  mlir::SymbolOpInterface kernel;
  mlir::Location loc;
  /// The most items in flight, and the groups.
  int64_t items, groups;
  llvm::function_ref<mlir::Value(SlotBuilder &)> createCount;
  llvm::function_ref<mlir::Value(SlotBuilder &, mlir::Value index)> createGroup;
};

/// With `counts` cleared, the launches write the items' indices to `order`.
struct CountingSort {
  /// `starts` has each group's first place, if all items are in one window.
  phase::TensorOp counts, starts, order;
  llvm::SmallVector<tile::KernelOp> launches;
};

CountingSort addCountingSort(const ItemsToSort &what,
                             mlir::SymbolTable &symbols);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_COUNTINGSORT_H
