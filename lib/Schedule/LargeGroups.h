// Grouped products whose groups are so large that a block can keep to one. They
// then run as products by shared matrices do.

#ifndef PHASEC_SCHEDULE_LARGEGROUPS_H
#define PHASEC_SCHEDULE_LARGEGROUPS_H

#include "CountingSort.h"
#include "GroupCopies.h"
#include "GroupKeys.h"

namespace phasec::schedule {

/// Whether all of a launch's grouped products have this key, and such groups.
bool canKeepToGroups(const GroupKey &key);

/// Adds a launch to `sort` that lists the kernel's segments, and gives the
/// list. The sort has `spread` counters for each group, and for two more: one
/// for an index that is out of range, and an empty one.
phase::TensorOp listSegments(const GroupKey &key, CountingSort &sort,
                             int64_t spread, mlir::SymbolTable &symbols);

/// Has the kernel's grouped products use the matrices of the block's group.
void keepToGroups(tile::KernelOp kernel, phase::TensorOp segments,
                  GroupCopies &copies);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_LARGEGROUPS_H
