// What a kernel reads and writes, and so which others it may pass or join.

#ifndef PHASEC_SCHEDULE_FOOTPRINT_H
#define PHASEC_SCHEDULE_FOOTPRINT_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// How a kernel must wait for an earlier one, from the weakest way.
enum class Order : uint8_t {
  /// Not at all.
  Free,
  /// Each item overwrites only what the earlier item of its number touched.
  ByItem,
  /// It needs the whole of the earlier one to have finished.
  Whole
};

class Footprint {
public:
  explicit Footprint(phase::KernelOp kernel);

  /// Adds another kernel's accesses to these.
  void add(const Footprint &other);

  /// How this must wait for `earlier`.
  Order orderAfter(const Footprint &earlier) const;

  size_t getNumTensors() const { return accesses.size(); }

private:
  struct Access {
    bool writes = false;
    /// The elements in a row, if the access is within the row of the item's
    /// number; else zero.
    int64_t ownRow = 0;
    /// Writes that have the same one can be made in any order.
    mlir::Attribute commutes;

    bool operator==(const Access &) const = default;
  };

  void add(mlir::StringAttr tensor, Access access);

  llvm::DenseMap<mlir::StringAttr, llvm::SmallVector<Access, 2>> accesses;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FOOTPRINT_H
