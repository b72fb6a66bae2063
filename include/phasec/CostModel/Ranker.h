// The learned cost model: it ranks candidates, and predicts their times.

#ifndef PHASEC_COSTMODEL_RANKER_H
#define PHASEC_COSTMODEL_RANKER_H

#include "phasec/CostModel/Space.h"

#include <optional>

namespace phasec::costmodel {

/// The best candidate's time over this choice's.
double predictSpeed(const LaunchFacts &facts, const Schedule &schedule,
                    const TargetInfo &target);
double predictSpeed(const KernelFacts &facts, const Partition &partition,
                    const TargetInfo &target);

/// For `likelyItems`, on the device that the model was trained on.
double predictMicroseconds(const LaunchFacts &facts, const Schedule &schedule,
                           const TargetInfo &target);

/// Whether a launch is too short or too small to have been timed. The
/// heuristic's choice then ranks first.
bool isBrief(const LaunchFacts &facts, const TargetInfo &target);

/// All candidates, the best first.
std::vector<Schedule> ranked(const LaunchFacts &facts,
                             const TargetInfo &target);
std::vector<Partition> ranked(const KernelFacts &facts,
                              const TargetInfo &target);

/// Where the timings came from that serve for a target.
struct Training {
  llvm::StringRef device;
  /// Whether that device is of the target's own kind.
  bool matches = false;
};
Training trainingFor(const TargetInfo &target);

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_RANKER_H
