// Commands on their way to a device, in order.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_QUEUE_H
#define PHASEC_LIB_RUNTIME_VULKAN_QUEUE_H

#include "Connection.h"

#include <deque>

namespace phasec::runtime::vulkan {

/// Commands gather in one command buffer, until something submits that.
class Queue {
public:
  Queue(const Connection &gpu, Owned<VkCommandPool> pool)
      : gpu(gpu), pool(std::move(pool)) {}

  /// Where to record a command that comes after all the others.
  Result<VkCommandBuffer> next(bool isDispatch = false);
  /// Makes the commands after it wait for those before, and see their writes.
  /// It costs less if those on both sides are only dispatches.
  void barrier(VkCommandBuffer commands, bool betweenDispatches = false) const;

  /// A command buffer that can be submitted many times, and how to end it.
  Result<Owned<VkCommandBuffer>> begin(VkCommandBufferUsageFlags usage);
  Status end(VkCommandBuffer commands) const;

  /// Submits what has gathered, and then `recorded`.
  Status submit(Owned<VkCommandBuffer> recorded = nullptr);
  /// The number of submissions so far.
  uint64_t submitted() const { return finished + running.size(); }
  /// Waits for the first `count` of them.
  Status wait(uint64_t count);
  /// Submits, and waits for all.
  Status finish();

  /// If this is not null, `next` gives it, and it is the caller who submits.
  VkCommandBuffer callers = nullptr;

private:
  struct Submission {
    Owned<VkCommandBuffer> gathered, recorded;
    Owned<VkFence> fence;
  };

  Result<Owned<VkFence>> takeFence();

  const Connection &gpu;
  Owned<VkCommandPool> pool;
  Owned<VkCommandBuffer> gathered;
  unsigned numGathered = 0;
  bool followsDispatch = false;
  std::deque<Submission> running;
  /// Making one takes a call of the system.
  std::vector<Owned<VkFence>> spareFences;
  uint64_t finished = 0;
  /// Work that was lost makes all later results wrong, so a failure lasts.
  Status failure;
};

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_QUEUE_H
