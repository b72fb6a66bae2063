// Tells heavy ops from light ones, and ray loops from other loops.

#ifndef PHASEC_SCHEDULE_RAYLOOPS_H
#define PHASEC_SCHEDULE_RAYLOOPS_H

#include "phasec/Dialect/Phase/EditLoops.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::schedule {

/// The name of a kernel's `#tile.partition` attribute.
constexpr llvm::StringLiteral partitionName = tile::PartitionAttr::nameOnKernel;

/// A kernel's partition; null if it has none.
tile::PartitionAttr partitionOf(phase::KernelOp kernel);

/// The name of a loop's boolean attribute that says whether its iterations are
/// samples. A loop's tangent and transpose have it too.
constexpr llvm::StringLiteral samplesName = "samples";

/// That attribute; nothing for a loop that the scheduler made.
std::optional<bool> hasSamples(mlir::Operation *loop);
void setHasSamples(mlir::Operation *loop, bool has);

/// The most iterations of a loop that is cheap to leave inside its item.
constexpr int64_t smallBound = 32;

/// The costly work in an op, with all that is nested in it.
struct Work {
  /// The summed input widths of its matrix products.
  int64_t productInputs = 0;
  /// The summed sizes of the matrices that all items share.
  int64_t weights = 0;
  /// Whether it reads a parameter, or adds to a gradient, at a varying index.
  bool table = false;

  bool hasProduct() const { return productInputs > 0; }
  bool isHeavy() const { return hasProduct() || table; }
  Work &operator+=(const Work &more);
};

Work workOf(mlir::Operation *op);

bool holdsGroupedProducts(mlir::Operation *op);

/// Whether the products are more than one backward launch can hold.
bool isTooWide(Work work, tile::PartitionAttr partition);

/// Such an op is repeated rather than stored: its operands are no larger, and
/// some of them may not need storing at all.
bool onlyRearranges(mlir::Operation *op);

/// Whether all that an op does with its operands is to multiply them in matrix
/// products, which may round them.
bool feedsOnlyProducts(mlir::Operation *op);

/// A map or a scan, seen by what they have in common.
class Loop {
public:
  /// Null if `op` is neither.
  explicit Loop(mlir::Operation *op)
      : op(llvm::isa_and_present<phase::MapOp, phase::ScanOp>(op) ? op
                                                                  : nullptr) {}
  explicit operator bool() const { return op; }

  mlir::Value getCount() const { return op->getOperand(0); }
  mlir::Block *getBody() const { return &op->getRegion(0).front(); }
  mlir::Value getIndex() const { return getBody()->getArgument(0); }
  int64_t getBound() const;
  mlir::ResultRange getStacked() const;
  bool isGuarded() const;

  /// The number of rows that it stacks.
  mlir::Value getLength() const {
    return isGuarded() ? op->getResults().back() : getCount();
  }
  bool hasFixedLength() const;

private:
  mlir::Operation *op;
};

std::optional<int64_t> constantOf(mlir::Value index);

/// Copies what `value` is computed from within `body`, as far back as the
/// values that `mapping` has. Gives the value's copy.
mlir::Value recompute(mlir::OpBuilder &builder, mlir::Value value,
                      mlir::Block *body, mlir::IRMapping &mapping);

/// Whether one count is sure to be at most another.
bool isAtMost(mlir::Value count, mlir::Value limit);

/// Whether a loop reads a tensor that holds lists. The items that traverse one
/// list read the same rows, so they are best kept together.
bool traversesList(mlir::Operation *loop);

/// Whether a loop in `op` goes through wide rows of the item's other samples,
/// as attention does. `op` is `map`, or lies in it.
bool readsOtherSamples(mlir::Operation *op, phase::MapOp map);

/// Whether `op` is a loop whose iterations deserve a launch of their own.
bool isRayLoop(mlir::Operation *op);

/// Whether a loop is over rays, and the samples are those of a loop inside it.
bool holdsRays(mlir::Operation *loop);

/// Whether `op` is a ray loop that can have that launch as it stands.
bool isSampleMap(mlir::Operation *op);

/// The ray loops in a block, and in its branches.
llvm::SmallVector<mlir::Operation *> findRayLoops(mlir::Block &block);

/// The operands of `op`, and the values that its regions capture.
llvm::SmallVector<mlir::Value> inputsOf(mlir::Operation *op);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_RAYLOOPS_H
