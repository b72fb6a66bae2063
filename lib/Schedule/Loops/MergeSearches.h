// Makes one search of a search among the values that another finds.

#ifndef PHASEC_SCHEDULE_LOOPS_MERGESEARCHES_H
#define PHASEC_SCHEDULE_LOOPS_MERGESEARCHES_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// A filter over a filtering generator has one search inside another. The two
/// become one, which makes both tests at each position, so that a GPU can test
/// many positions at once. Leaves dead code, and returns whether there were
/// any.
bool mergeSearches(phase::KernelOp kernel);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_LOOPS_MERGESEARCHES_H
