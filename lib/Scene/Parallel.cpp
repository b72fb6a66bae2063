// Work on many images at once.

#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include <sched.h>

using phasec::runtime::Status;

namespace phasec::scene {

size_t threadCount() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return 1;
  return CPU_COUNT(&allowed);
}

Status parallelFor(size_t count, const std::function<Status(size_t)> &work) {
  std::vector<Status> outcomes(count);
  std::atomic<size_t> next = 0;
  auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        outcomes[index] = work(index);
      } catch (const std::bad_alloc &) {
        outcomes[index] = runtime::error("the images do not fit in memory");
      }
      if (!outcomes[index].ok())
        next = count;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (size_t i = 1; i < std::min(count, threadCount()); ++i)
      threads.emplace_back(drain);
    drain();
  }
  auto failure = std::ranges::find_if_not(outcomes, &Status::ok);
  return failure == outcomes.end() ? Status() : *failure;
}

} // namespace phasec::scene
