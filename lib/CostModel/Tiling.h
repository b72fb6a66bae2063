// Block-tiled schedules: when a launch gets one, and which are worth trying.

#ifndef PHASEC_COSTMODEL_TILING_H
#define PHASEC_COSTMODEL_TILING_H

#include "phasec/CostModel/Space.h"

namespace phasec::costmodel {

/// Whether chains in registers would spill, or outgrow the instruction cache.
bool prefersTiling(const LaunchFacts &facts, const TargetInfo &target);

/// The highest limit on unrolling that a GPU's schedules take.
int64_t mostUnrolling(const LaunchFacts &facts);

/// What a schedule's balance is measured against: the heuristic's in
/// registers, before shared memory limits its blocks.
Schedule referenceSchedule(const LaunchFacts &facts, const TargetInfo &target);

/// Those that fit the machine, with the heuristic's first.
std::vector<Schedule> tiledCandidates(const LaunchFacts &facts,
                                      const TargetInfo &target);

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_TILING_H
