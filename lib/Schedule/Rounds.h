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

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_ROUNDS_H
