// Takes the products that only some samples need out of a ray loop.

#ifndef PHASEC_SCHEDULE_DEFERRAL_H
#define PHASEC_SCHEDULE_DEFERRAL_H

#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/BitVector.h"

namespace phasec::schedule {

/// A scan as two, which together carry what it did.
struct Deferral {
  /// Runs all iterations, and ends those that need the other with a
  /// `tile.enqueue`.
  phase::ScanOp front;
  /// Has an iteration for each of those, and a count that is yet to be set.
  phase::ScanOp back;
  /// Constants that stand for the arrays of what is enqueued, from which `back`
  /// extracts its iteration's rows.
  llvm::SmallVector<mlir::Value> queued;
  /// By position in the old scan, the values that `back` carries.
  llvm::BitVector isDeferred;
};

/// Builds the two before a scan that stacks nothing, if it has products that
/// neither its guards nor its writes need, and whose results count only where
/// a condition holds.
/// `back` has at most `bound` iterations.
std::optional<Deferral> deferProducts(phase::ScanOp scan, int64_t bound);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_DEFERRAL_H
