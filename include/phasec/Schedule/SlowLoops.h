// Finds the loops that the scheduler can do little with.

#ifndef PHASEC_SCHEDULE_SLOWLOOPS_H
#define PHASEC_SCHEDULE_SLOWLOOPS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

struct SlowLoop {
  enum class Cause : uint8_t {
    /// It is a product of a matrix and a vector, row by row or column by
    /// column.
    MultipliesByElement,
    /// A product is in a branch, in a loop that stacks an array,
    BranchesAndStacks,
    /// in one that writes outside the branch,
    BranchesAndWrites,
    /// in one that has heavy ops outside it too,
    BranchesBesideHeavyOps,
    /// or on a condition that follows from earlier iterations' heavy ops.
    BranchesOnResults,
    /// Each iteration's heavy ops wait for those of the one before.
    Recurs,
    /// It has ray loops inside it.
    HoldsRays
  };

  Cause cause;
  /// The op to blame: the branch, the product or the loop.
  mlir::Location location;
};

/// Expects a kernel after `addLoopPasses`.
llvm::SmallVector<SlowLoop> findSlowLoops(phase::KernelOp kernel);

/// The ray loop with the greatest bound, or null.
mlir::Operation *findLongestRayLoop(phase::KernelOp kernel);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_SLOWLOOPS_H
