// How much of one value is used, and under which conditions.

#ifndef PHASEC_LIB_AUTODIFF_USES_H
#define PHASEC_LIB_AUTODIFF_USES_H

#include "Conditions.h"
#include "phasec/Dialect/Phase/Accuracy.h"

#include "llvm/ADT/BitVector.h"

namespace phasec::autodiff {

using phase::Unused;

struct Extent {
  Unused unused = Unused::Nothing;
  /// For a part: along this many leading axes, some of every row is used.
  int axes = 0;

  bool operator==(const Extent &) const = default;
  /// Whether this leaves less unused.
  bool operator<(const Extent &other) const {
    return std::pair(unused, other.axes) < std::pair(other.unused, axes);
  }

  Extent atLeast(Unused least) const { return std::max(*this, Extent{least}); }

  Extent ofRow() const {
    if (unused != Unused::Part)
      return *this;
    return axes ? Extent{Unused::Part, axes - 1} : Extent{Unused::All};
  }

  /// Of an array in which every row has this extent.
  Extent ofArray() const {
    return unused == Unused::Part ? Extent{Unused::Part, axes + 1} : *this;
  }

  /// Of a value that all of these elements are made from.
  Extent ofSource() const { return unused == Unused::Part ? Extent() : *this; }
};

class Uses {
public:
  Uses() = default;
  explicit Uses(Extent extent) : list{{extent, {}}} {}

  bool empty() const { return list.empty(); }

  /// What holds whatever the conditions are.
  Extent extent() const;

  void add(const Uses &uses);

  /// Adds uses of some of an array's rows. Together, such uses may cover it.
  void addRows(const Uses &uses, int64_t first, int64_t count, int64_t length);

  /// Of an array of some of these rows.
  Uses ofRows(int64_t first, int64_t count) const;

  /// Changes each use's extent.
  Uses with(llvm::function_ref<Extent(Extent)> change) const;
  Uses atLeast(Unused least) const;

  /// Adds conditions to each use.
  Uses onlyIf(llvm::ArrayRef<Condition> conditions) const;
  /// Removes conditions that are known to hold.
  Uses given(llvm::ArrayRef<Condition> conditions) const;

private:
  struct Use {
    Extent extent;
    /// Unless all of these hold, nothing is used.
    llvm::SmallVector<Condition, 2> conditions;

    bool includes(const Use &other) const;
  };

  void add(Use use);

  llvm::SmallVector<Use, 1> list;
  /// Rows that are used under no condition, and the worst of their extents.
  llvm::BitVector rows;
  Extent inRows;
};

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_USES_H
