// Keeps a kernel's launches short, on a GPU whose watchdog would end a long
// one.

#ifndef PHASEC_LIB_RUNTIME_CUDAPACE_H
#define PHASEC_LIB_RUNTIME_CUDAPACE_H

#include "CudaDriver.h"

#include <memory>
#include <optional>

namespace phasec::runtime::cuda {

/// Learns how long a kernel takes for a *round*, in which each resident block
/// runs one block's worth of items. It never waits for the GPU.
class Pace {
public:
  static Result<Pace> create(const Session &gpu);

  /// Into how many launches so many rounds must be divided. Until the first
  /// timing is in, that is one for each round.
  int64_t launchesFor(int64_t rounds);

  /// Queues `work`, and times it unless an earlier timing is still to come.
  template <typename Work>
  Status time(int64_t rounds, Work work) {
    if (rounds == 1 || timedRounds || isCapturing())
      return work();
    PHASEC_TRY(record(start));
    PHASEC_TRY(work());
    PHASEC_TRY(record(end));
    timedRounds = rounds;
    return {};
  }

private:
  using Mark = std::shared_ptr<OpaqueEvent>;

  explicit Pace(const Session &gpu) : gpu(&gpu) {}
  bool isCapturing() const;
  Status record(const Mark &mark) const;

  const Session *gpu;
  Mark start, end;
  /// Those between the marks; zero once they have been read.
  int64_t timedRounds = 0;
  std::optional<double> roundMilliseconds;
};

} // namespace phasec::runtime::cuda

#endif // PHASEC_LIB_RUNTIME_CUDAPACE_H
