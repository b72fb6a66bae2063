// Makes a loop that searches for a sample give as few words as it can.

#ifndef PHASEC_SCHEDULE_SEARCHES_H
#define PHASEC_SCHEDULE_SEARCHES_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// A sampler that skips has an inner scan that runs until it finds a sample,
/// and then a guard that it did. That scan gives the whole sample, position and
/// all, and is too costly to repeat. This makes it give what the sample is
/// computed from, and moves the computation after it. Leaves dead code.
void narrowSearches(phase::ScanOp rayLoop);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_SEARCHES_H
