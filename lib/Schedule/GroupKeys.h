// What a launch's items are best sorted by, so that neighbours run the same
// products.

#ifndef PHASEC_SCHEDULE_GROUPKEYS_H
#define PHASEC_SCHEDULE_GROUPKEYS_H

#include "Flatten/SlotBuilder.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::schedule {

/// Whether a kernel's items choose among weights: by an index, or by branches.
bool choosesWeights(phase::KernelOp kernel);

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
