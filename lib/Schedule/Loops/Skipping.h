// What an iteration of a ray loop does if it takes no branch with heavy ops.

#ifndef PHASEC_SCHEDULE_LOOPS_SKIPPING_H
#define PHASEC_SCHEDULE_LOOPS_SKIPPING_H

#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/BitVector.h"

namespace phasec::schedule {

/// Whether every path through the block has a heavy op.
bool isAlwaysHeavy(mlir::Block &block);

/// Gives each reason for which a scan may `break` a guard or a flag of its own,
/// since only some of them wait for heavy ops. Replaces the scan.
phase::ScanOp splitFlags(phase::ScanOp scan);

/// Copies a scan, for iterations that run no heavy op.
phase::ScanOp
copyWithoutHeavyOps(mlir::OpBuilder &builder, phase::ScanOp scan,
                    llvm::ArrayRef<mlir::Operation *> droppedGuards);

struct Skipping {
  explicit Skipping(phase::ScanOp scan);

  /// Whether a value of the scan's body is the same throughout a run of such
  /// iterations, and in the iteration after them.
  bool isStable(mlir::Value value) const;

  /// Whether such iterations do nothing new to the carried values after the
  /// first, leaving aside those at the positions in `ignored`.
  bool isIdempotent(const llvm::BitVector &ignored) const;

  bool writes = false;
  /// By position, the carried values that such an iteration leaves as they are.
  llvm::BitVector unchanged;

private:
  mlir::Block *body;
  /// The carried values that it sets to a function of the unchanged ones.
  llvm::BitVector reset;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_LOOPS_SKIPPING_H
