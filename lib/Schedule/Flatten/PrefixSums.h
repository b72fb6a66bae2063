// The counters by which launches agree on offsets, and on how much there is to
// do.

#ifndef PHASEC_SCHEDULE_FLATTEN_PREFIXSUMS_H
#define PHASEC_SCHEDULE_FLATTEN_PREFIXSUMS_H

#include "Replacement.h"
#include "Stages.h"

namespace phasec::schedule {

/// One tensor, so that one step clears it. No launch reads an element that it
/// also writes. It holds:
/// - for each packed layout, the total counts of groups of 32 items, of 32 such
///   groups, and so on, from which an item gets its prefix sum in a few loads;
/// - for each stage that places layouts, a record of the items that are still
///   live and of the slots that they take in each layout;
/// - the greatest demand on a layout.
class PrefixSums {
  using Value = mlir::Value;

public:
  PrefixSums(Replacement &replacement, const Layouts &layouts,
             const Stages &stages);

  /// Adds an item's count to its groups.
  void addCount(SlotBuilder &builder, const Layout &layout, Value item,
                Value count) const;

  /// The sum of `counts` over all earlier items.
  Value createOffset(SlotBuilder &builder, const Layout &layout,
                     phase::TensorOp counts, Value item) const;

  /// The number of items that are live as `stage` begins.
  Value createItems(SlotBuilder &builder, unsigned stage) const;
  void setItems(SlotBuilder &builder, unsigned stage, Value items) const;

  /// The number of slots that those items take.
  Value createSlots(SlotBuilder &builder, unsigned stage,
                    const Layout &layout) const;
  void setSlots(SlotBuilder &builder, unsigned stage, const Layout &layout,
                Value slots) const;

  /// The demand on the fullest buffer, in 1024ths of its capacity.
  Value createDemand(SlotBuilder &builder) const;

  /// Notes that the first `items` would take `slots`.
  void addDemand(SlotBuilder &builder, const Layout &layout, Value items,
                 Value slots) const;

private:
  /// The number of totals at each level of groups, from the smallest groups up.
  llvm::SmallVector<int64_t> getLevels() const;

  /// Where the latest record before `stage` begins.
  std::optional<int64_t> recordBefore(unsigned stage) const;

  Replacement &replacement;
  const Layouts &layouts;
  phase::TensorOp tensor;
  llvm::DenseMap<unsigned, int64_t> records;
  /// For each packed layout, its place in a record and where its groups begin.
  llvm::DenseMap<const Layout *, int64_t> fields, groups;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_PREFIXSUMS_H
