// Where the rows of a kernel's per-sample arrays lie, and how many there can
// be.

#ifndef PHASEC_SCHEDULE_FLATTEN_LAYOUTS_H
#define PHASEC_SCHEDULE_FLATTEN_LAYOUTS_H

#include "../RayLoops.h"
#include "phasec/Dialect/Plan/Ops.h"

#include <deque>

namespace phasec::schedule {

/// Whether this is an array that is never a value in one item's hands: the loop
/// that stacks it writes each row to scratch, and later launches read them.
bool isSpread(mlir::Value array);

/// Whether a scan reads a spread array of its count's length, and so can stack
/// into the same layout.
bool canShareLayout(phase::ScanOp scan);

/// Whether this top-level op is a sample map or stacks a spread array.
bool needsLayout(mlir::Operation *op);

/// Gives `count` consecutive slots to each item, in the items' order.
struct Layout {
  mlir::Value count;
  /// The most that `count` can be.
  int64_t bound = 0;
  /// The count, if it is constant. Such a layout is *dense*; others are
  /// *packed* by a prefix sum.
  std::optional<int64_t> stride;
  /// A layout in which no item has fewer slots than in this one.
  const Layout *parent = nullptr;
  int64_t capacity = 0;
  /// Whether the items may ask for more slots than there are.
  bool canOverflow = false;
  /// Whether a sample map runs over it, and whether one that writes does.
  bool isLaunched = false, isKept = false;
};

class Layouts {
public:
  /// Expects a kernel after `prepareForFlattening`.
  explicit Layouts(phase::KernelOp kernel);

  /// The layout of a loop that needs one.
  const Layout &of(mlir::Operation *loop) const {
    return *byCount.at(Loop(loop).getCount());
  }

  const std::deque<Layout> &getAll() const { return all; }

  /// The most items in flight. Here, and wherever launches count them, each
  /// member of a bundle is an item.
  int64_t getItems() const { return items; }

  /// The members of a bundle, which run all or none.
  int64_t getMembers() const { return members; }

  /// The items that fit, however many slots each of them takes.
  int64_t getLeastItems() const;

private:
  Layout &add(Loop loop);
  void setCapacities(phase::KernelOp kernel);

  std::deque<Layout> all;
  llvm::DenseMap<mlir::Value, Layout *> byCount;
  int64_t items = 0, members;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_LAYOUTS_H
