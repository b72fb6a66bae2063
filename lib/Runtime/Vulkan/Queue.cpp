// Commands on their way to a device, in order.

#include "Queue.h"

#include <chrono>

namespace phasec::runtime::vulkan {

static constexpr std::string_view recordCommands = "record commands",
                                  runCommands = "run the queued kernels";

Result<Owned<VkCommandBuffer>> Queue::begin(VkCommandBufferUsageFlags usage) {
  VkCommandBufferAllocateInfo wanted{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool.get(),
      .commandBufferCount = 1};
  VkCommandBuffer commands = nullptr;
  PHASEC_TRY(check(gpu.vkAllocateCommandBuffers(gpu.device, &wanted, &commands),
                   recordCommands));
  Owned<VkCommandBuffer> owned(commands, [this](VkCommandBuffer used) {
    gpu.vkFreeCommandBuffers(gpu.device, pool.get(), 1, &used);
  });
  VkCommandBufferBeginInfo start{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
  PHASEC_TRY(check(gpu.vkBeginCommandBuffer(commands, &start), recordCommands));
  return owned;
}

void Queue::barrier(VkCommandBuffer commands, bool betweenDispatches) const {
  VkMemoryBarrier writes{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                         .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                         .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT |
                                          VK_ACCESS_MEMORY_WRITE_BIT};
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  if (betweenDispatches) {
    stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    writes.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
    writes.dstAccessMask =
        VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  }
  gpu.vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &writes, 0, nullptr,
                           0, nullptr);
}

// A fence does not make writes visible to the host.
Status Queue::end(VkCommandBuffer commands) const {
  barrier(commands);
  VkMemoryBarrier writes{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                         .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                         .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  gpu.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &writes, 0,
                           nullptr, 0, nullptr);
  return check(gpu.vkEndCommandBuffer(commands), recordCommands);
}

Result<VkCommandBuffer> Queue::next(bool isDispatch) {
  // The device should not be idle while a long run of commands is recorded.
  constexpr unsigned mostGathered = 64;
  PHASEC_TRY(numGathered < mostGathered ? failure : submit());
  if (!callers && !gathered) {
    auto begun = begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    PHASEC_TRY(begun.status());
    gathered = *begun;
  }
  numGathered += !callers;
  VkCommandBuffer commands = callers ? callers : gathered.get();
  barrier(commands, std::exchange(followsDispatch, isDispatch) && isDispatch);
  return commands;
}

Result<Owned<VkFence>> Queue::takeFence() {
  if (spareFences.empty())
    return gpu.make(gpu.vkCreateFence, gpu.vkDestroyFence,
                    {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, runCommands);
  Owned<VkFence> spare = std::move(spareFences.back());
  spareFences.pop_back();
  VkFence fence = spare.get();
  PHASEC_TRY(check(gpu.vkResetFences(gpu.device, 1, &fence), runCommands));
  return spare;
}

Status Queue::submit(Owned<VkCommandBuffer> recorded) {
  // The caller may put commands of its own next.
  followsDispatch = false;
  if (!failure.ok() || (!gathered && !recorded))
    return failure;
  constexpr size_t mostRunning = 64;
  if (running.size() >= mostRunning)
    PHASEC_TRY(wait(finished + 1));
  numGathered = 0;
  Submission next{std::move(gathered), std::move(recorded)};
  auto start = [&]() -> Status {
    std::vector<VkCommandBuffer> buffers;
    if (next.gathered) {
      PHASEC_TRY(end(next.gathered.get()));
      buffers.push_back(next.gathered.get());
    }
    if (next.recorded)
      buffers.push_back(next.recorded.get());
    auto fence = takeFence();
    PHASEC_TRY(fence.status());
    next.fence = *fence;
    VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                      .commandBufferCount =
                          static_cast<uint32_t>(buffers.size()),
                      .pCommandBuffers = buffers.data()};
    return check(gpu.vkQueueSubmit(gpu.queue, 1, &work, fence->get()),
                 runCommands);
  };
  failure = start();
  if (failure.ok())
    running.push_back(std::move(next));
  return failure;
}

Status Queue::wait(uint64_t count) {
  for (; finished < count; ++finished, running.pop_front()) {
    VkFence fence = running.front().fence.get();
    // A thread that sleeps wakes late, by much of a frame's time.
    using Clock = std::chrono::steady_clock;
    auto limit = Clock::now() + std::chrono::milliseconds(5);
    while (!gpu.adapter.isCpu() && Clock::now() < limit &&
           gpu.vkGetFenceStatus(gpu.device, fence) == VK_NOT_READY) {
    }
    VkResult result =
        gpu.vkWaitForFences(gpu.device, 1, &fence, VK_TRUE, UINT64_MAX);
    if (failure.ok())
      failure = check(result, runCommands);
    spareFences.push_back(running.front().fence);
  }
  return failure;
}

Status Queue::finish() {
  // Even after a failure, what is running must end before it is destroyed.
  (void)submit();
  return wait(submitted());
}

} // namespace phasec::runtime::vulkan
