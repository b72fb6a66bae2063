// The tensors of the metrics that a train block returns.

#ifndef PHASEC_ABI_METRICS_H
#define PHASEC_ABI_METRICS_H

#include <string_view>

namespace phasec::abi {

/// For each metric, a module with a step has two scalar states, of these names
/// and then the metric's: the last step's mean, and the running step's sum.
inline constexpr std::string_view metricPrefix = "training.metrics.",
                                  metricSumPrefix = "training.sums.";

} // namespace phasec::abi

#endif // PHASEC_ABI_METRICS_H
