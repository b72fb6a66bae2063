// The times at which a device reaches points in its queue.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_TIMESTAMPS_H
#define PHASEC_LIB_RUNTIME_VULKAN_TIMESTAMPS_H

#include "Queue.h"

namespace phasec::runtime::vulkan {

class Timestamps {
public:
  Timestamps(const Connection &gpu, Queue &queue) : gpu(gpu), queue(queue) {}

  Status add();
  /// Waits, gives each one's milliseconds since the first, and forgets them.
  Result<std::vector<double>> take();

private:
  const Connection &gpu;
  Queue &queue;
  std::vector<Owned<VkQueryPool>> pools;
  uint32_t count = 0;
};

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_TIMESTAMPS_H
