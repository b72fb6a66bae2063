// Divides a ray loop into consecutive loops over ranges of its iterations.

#ifndef PHASEC_SCHEDULE_ROUNDS_H
#define PHASEC_SCHEDULE_ROUNDS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// Whether `op` is a scan with a guard that depends on a heavy op. Splitting it
/// evaluates samples that it does not keep.
bool stopsOnField(mlir::Operation *op);

/// If a scan stops on its field and stacks nothing, replaces it by one scan for
/// the iterations before each of `ends`, and one for the rest. Each starts from
/// the last one's results, and has a count of zero if that one stopped. Returns
/// the scans, in order.
llvm::SmallVector<phase::ScanOp> divideIntoRounds(phase::ScanOp scan,
                                                  llvm::ArrayRef<int64_t> ends);

/// Builds, before a scan that stacks nothing, one that does the same a window
/// of iterations at a time. `createLength` gives each window's, from 1 to
/// `most`. Returns the new scan, whose first results are the old one's, and the
/// window within it.
std::pair<phase::ScanOp, phase::ScanOp> createWindows(
    phase::ScanOp scan, int64_t most,
    llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &)> createLength);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_ROUNDS_H
