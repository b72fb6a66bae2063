// The one form of a loop that skips iterations, however its source does so.

#ifndef PHASEC_DIALECT_PHASE_SEARCH_H
#define PHASEC_DIALECT_PHASE_SEARCH_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::phase {

/// A scan that goes from position to position until one passes a test. The scan
/// around it takes that one, and carries the place at which to go on.
///
///   phase.scan %most from(%zero) { ^bb0(%taken, %place):
///     %left = arith.subi %end, %place
///     %next, %found, ... = phase.scan %left from(%place, %false, ...) {
///       phase.guard (not the flag)
///       ...
///     }
///     phase.guard %found
///
/// The front end makes it of a generator that may not yield, and
/// `compact-loops` of a branch around heavy work.
struct Search {
  static std::optional<Search> match(mlir::Operation *op);

  /// Whether the carried value at a position goes on from one search to the
  /// next.
  bool persists(unsigned position) const;

  ScanOp scan, outer;
  /// The position before which it ends.
  mlir::Value end;
  /// Which of its carried values are the position and the flag.
  unsigned counter, found;
};

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_SEARCH_H
