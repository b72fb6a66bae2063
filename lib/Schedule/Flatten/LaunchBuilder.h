// Writes a tile.kernel for each stage, and the scratch traffic between them.

#ifndef PHASEC_SCHEDULE_FLATTEN_LAUNCHBUILDER_H
#define PHASEC_SCHEDULE_FLATTEN_LAUNCHBUILDER_H

#include "PrefixSums.h"

namespace phasec::schedule {

void addLaunches(Replacement &replacement, const Layouts &layouts,
                 const Stages &stages, const PrefixSums &sums);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_LAUNCHBUILDER_H
