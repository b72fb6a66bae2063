// What a launch's items are best sorted by, so that neighbours run the same
// products or add to the same rows.

#ifndef PHASEC_SCHEDULE_GROUPKEYS_H
#define PHASEC_SCHEDULE_GROUPKEYS_H

#include "Flatten/SlotBuilder.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::schedule {

/// Whether a kernel's items choose among weights: by an index, or by branches.
bool choosesWeights(phase::KernelOp kernel);

/// An index at which a kernel's items add much to a few wide rows.
struct RowKey {
  /// Nothing unless each row gets many of the `items`.
  static std::optional<RowKey> choose(phase::KernelOp kernel, int64_t items);

  /// Computes the index for an item, in a launch. It is less than `rows`.
  mlir::Value create(SlotBuilder &builder, mlir::Value item) const;

  phase::KernelOp kernel;
  mlir::Value index;
  int64_t rows;
};

struct GroupKey {
  /// Nothing if sorting cannot help, or an earlier launch could not do it.
  static std::optional<GroupKey> choose(tile::KernelOp kernel);

  int64_t countGroups() const;
  /// Computes the group of the item `index`, in another launch.
  mlir::Value create(SlotBuilder &builder, mlir::Value index) const;

  tile::KernelOp kernel;
  /// The indices of a grouped product, and the sizes of their axes. Or the
  /// conditions of branches, and no sizes.
  llvm::SmallVector<mlir::Value> parts;
  llvm::ArrayRef<int64_t> sizes = {};
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_GROUPKEYS_H
