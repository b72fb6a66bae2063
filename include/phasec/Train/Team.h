// Processes that train one model together.

#ifndef PHASEC_TRAIN_TEAM_H
#define PHASEC_TRAIN_TEAM_H

#include "phasec/Runtime/Array.h"
#include "phasec/Runtime/Device.h"

namespace phasec::train {

/// How they reach each other. Every rank makes the same calls in one order.
class Team {
public:
  virtual ~Team() = default;

  /// Opens this rank's device of this kind, and waits for the others.
  virtual runtime::Result<std::shared_ptr<runtime::Device>>
  join(const std::string &device) = 0;

  /// Each works in place. A shard is one of `size` equal, consecutive parts.
  enum class Exchange : uint8_t {
    Sum,
    Max,
    /// Each rank gets the sum of its own shard; the others become undefined.
    SumShards,
    /// All get each rank's own shard.
    GatherShards,
    /// All get the first rank's values.
    Broadcast
  };
  /// Queues one after the device's work so far, and before its later work.
  virtual runtime::Status exchange(Exchange kind, runtime::Region region,
                                   runtime::DataType type) = 0;

  /// Replaces numbers on the host by their largest over the ranks. It does not
  /// wait for the device.
  virtual runtime::Status agree(std::span<double> values) = 0;

  int rank = 0, size = 1;
  /// Whether each rank takes a whole batch, and not its part of one.
  bool ownBatches = false;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_TEAM_H
