// Keeps a kernel's launches short, on a GPU whose watchdog would end a long
// one.

#include "CudaPace.h"

#include <algorithm>
#include <cmath>

namespace phasec::runtime::cuda {

/// Half of the longest that is wanted, since work varies from launch to launch.
static constexpr double launchMilliseconds = 50;

/// A slow timing is forgotten slowly: a kernel may have items only now and
/// then.
static constexpr double keptOfSlowest = 0.98;

static constexpr std::string_view timeKernel = "time a kernel";

Result<Pace> Pace::create(const Session &gpu) {
  Pace pace(gpu);
  for (Mark *mark : {&pace.start, &pace.end}) {
    Event event = nullptr;
    PHASEC_TRY(gpu.check(gpu.cuEventCreate(&event, 0), timeKernel));
    mark->reset(event, gpu.cuEventDestroy_v2);
  }
  return pace;
}

bool Pace::isCapturing() const {
  int status = captureNone;
  return gpu->cuStreamIsCapturing(gpu->stream, &status) != Success ||
         status != captureNone;
}

Status Pace::record(const Mark &mark) const {
  return gpu->check(gpu->cuEventRecord(mark.get(), gpu->stream), timeKernel);
}

int64_t Pace::launchesFor(int64_t rounds) {
  // The driver has no answer until the GPU has passed both marks.
  if (float taken = 0;
      timedRounds && !isCapturing() &&
      gpu->cuEventElapsedTime(&taken, start.get(), end.get()) == Success) {
    roundMilliseconds = std::max(taken / static_cast<double>(timedRounds),
                                 keptOfSlowest * roundMilliseconds.value_or(0));
    timedRounds = 0;
  }
  if (!roundMilliseconds)
    return rounds;
  auto all = static_cast<double>(rounds);
  return static_cast<int64_t>(std::clamp(
      std::ceil(all * *roundMilliseconds / launchMilliseconds), 1.0, all));
}

} // namespace phasec::runtime::cuda
