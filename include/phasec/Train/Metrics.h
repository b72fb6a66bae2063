// The named numbers that describe a training step.

#ifndef PHASEC_TRAIN_METRICS_H
#define PHASEC_TRAIN_METRICS_H

#include "phasec/Runtime/Instance.h"

#include <cmath>

namespace phasec::train {

using NamedValues = std::vector<std::pair<std::string, double>>;

struct Metrics {
  /// The last step's mean.
  double loss = NAN;
  /// From the train block's smoothed `error`, if it gives one.
  double psnr = NAN;
  /// The last step's means of the block's further results, in their order.
  NamedValues own;
  /// NaN unless held-out views were scored after this very step.
  double heldOutPsnr = NAN;

  /// All of them, for a log or a plot. One of the block's own whose name a run
  /// uses too, such as `psnr` or `samples`, is `metrics.NAME` here.
  NamedValues columns() const;
};

/// From an instance that takes steps. It waits for the device.
runtime::Result<Metrics> readMetrics(runtime::Instance &instance);

} // namespace phasec::train

#endif // PHASEC_TRAIN_METRICS_H
