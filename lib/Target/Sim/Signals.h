// A block's signals, and the bulk copies that end their phases.

#ifndef PHASEC_LIB_TARGET_SIM_SIGNALS_H
#define PHASEC_LIB_TARGET_SIM_SIGNALS_H

#include "phasec/Runtime/Status.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace phasec::target::sim {

struct BulkCopy {
  std::byte *to;
  const std::byte *from;
  uint32_t bytes;
};

/// A copy spoils its target at once, and lands when a subgroup has waited for
/// it.
class Signals {
public:
  void create(const std::byte *address, uint32_t arrivals);
  runtime::Status arrive(const std::byte *address, uint32_t bytes);
  runtime::Status load(const std::byte *address, BulkCopy copy);
  /// Whether the phase with this lowest bit has ended.
  bool await(const std::byte *address, uint32_t parity);
  /// Fails if a copy has not been waited for.
  runtime::Status checkIdle() const;

private:
  struct Signal {
    void advance();

    uint32_t arrivals = 0, arrived = 0, phase = 0;
    int64_t bytesDue = 0;
    /// Of this phase, and of those that have ended.
    std::vector<BulkCopy> started, finished;
  };

  std::map<const std::byte *, Signal> signals;
};

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_SIGNALS_H
