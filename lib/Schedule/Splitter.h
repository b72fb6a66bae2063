// Divides one scan into generate, evaluate and accumulate.

#ifndef PHASEC_SCHEDULE_SPLITTER_H
#define PHASEC_SCHEDULE_SPLITTER_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// Whether an op is too costly to repeat in a second loop.
bool isCostly(mlir::Operation *op);

/// A ray loop in a branch becomes one that has no iterations unless the branch
/// is taken.
void liftOutOfBranches(mlir::Block &body);

/// Whether some heavy op does not wait for an earlier iteration's.
bool canSplit(phase::ScanOp scan);

/// Splits a scan if it can be, and then what is left to accumulate: a heavy op
/// there may wait only for another's results, which are now in an array. The
/// carried values that are `transient` matter after the scan only if the loop
/// goes on, in another round.
void splitScan(phase::ScanOp scan, llvm::ArrayRef<bool> transient);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_SPLITTER_H
