// The training loop.

#ifndef PHASEC_TOOL_TRAINER_H
#define PHASEC_TOOL_TRAINER_H

#include "Progress.h"

#include "phasec/Runtime/Instance.h"

#include <cmath>

namespace phasec::tool {

/// How long to train: in steps if they are given, and otherwise in seconds.
struct Budget {
  std::optional<int> steps;
  double seconds = 0;
  /// What a resumed model has had. Its seconds are zero if they are not known.
  int64_t earlierSteps = 0;
  double earlierSeconds = 0, earlierProgress = 0;
  /// Whether the model's seconds must not depend on the clock.
  bool isRepeatable = false;
};

struct TrainingSummary {
  Reading last;
  /// A smoothed estimate on the training items.
  double psnr = NAN;
  /// Means over the steps that were looked at.
  double itemsPerStep = NAN, samplesPerStep = NAN;
};

/// What happens at each reading of the device, a few times a second.
struct Observers {
  /// Is given the items that have been drawn so far.
  std::function<runtime::Status(double)> feed;
  /// Its time is not charged to the budget.
  std::function<void(const Reading &)> record;
  /// Comes before every step instead, and is given those that this run has
  /// taken.
  std::function<runtime::Status(int64_t)> prepare;
  /// Says what a failure means for the output.
  std::function<std::string()> consequence;
};

/// Runs a step program until the budget is spent or the user interrupts, and
/// shows its progress. It fails if the loss stays NaN or infinite, or if most
/// steps are skipped.
runtime::Result<TrainingSummary> runSteps(runtime::Instance &instance,
                                          const std::string &program,
                                          const Budget &budget,
                                          const Observers &observers);

} // namespace phasec::tool

#endif // PHASEC_TOOL_TRAINER_H
