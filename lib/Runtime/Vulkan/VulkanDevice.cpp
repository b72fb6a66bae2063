// A Vulkan device's memory, copies and timing.

#include "phasec/Runtime/VulkanDevice.h"

#include "Session.h"

#include <algorithm>
#include <cstring>

namespace phasec::runtime {

VulkanDevice::VulkanDevice(Info info, std::unique_ptr<vulkan::Session> session)
    : Device(std::move(info)), session(std::move(session)) {}

VulkanDevice::~VulkanDevice() { trim(); }

Status VulkanDevice::setCommandBuffer(void *commands) {
  vulkan::Queue &queue = session->queue;
  // The caller's later commands may read what has been written.
  if (queue.callers)
    queue.barrier(queue.callers);
  queue.callers = static_cast<VkCommandBuffer>(commands);
  return queue.submit();
}

Result<std::byte *> VulkanDevice::borrow(void *buffer, uint64_t bytes) {
  return session->buffers.borrow(static_cast<VkBuffer>(buffer), bytes);
}

Status VulkanDevice::giveBack(const void *address) {
  if (!session->buffers.isBorrowed(address))
    return error("the memory is not a buffer that was lent to this device");
  (void)session->queue.finish();
  session->buffers.remove(address);
  return {};
}

// The caller's next submission must come after this work. The queue keeps a
// failure for the next call.
void VulkanDevice::leave() { (void)session->queue.submit(); }

bool VulkanDevice::isCapturing() { return session->queue.callers; }

bool VulkanDevice::canReach(const void *address) {
  return session->buffers.holds(
      {static_cast<std::byte *>(const_cast<void *>(address)), 1});
}

Result<std::byte *> VulkanDevice::acquire(uint64_t bytes) {
  // Some drivers would give more, and page it.
  if (bytes > freeBytes())
    return nullptr;
  auto block = session->buffers.allocate(bytes, /*isMapped=*/false);
  PHASEC_TRY(block.status());
  if (Status cleared = clear({block->address, bytes}); !cleared.ok()) {
    release(block->address, bytes);
    return cleared;
  }
  return block->address;
}

void VulkanDevice::release(std::byte *address, uint64_t bytes) {
  (void)session->queue.finish();
  session->buffers.remove(address);
}

uint64_t VulkanDevice::freeBytes() {
  const vulkan::Adapter &adapter = session->gpu.adapter;
  uint64_t all = adapter.heapBytes(), used = heldBytes();
  if (adapter.extensions.contains(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budget};
    session->gpu.vkGetPhysicalDeviceMemoryProperties2(adapter.physical,
                                                      &memory);
    all = budget.heapBudget[adapter.heap];
    used = budget.heapUsage[adapter.heap];
  }
  return all - std::min(all, used);
}

Status VulkanDevice::upload(Region to, const void *from) {
  vulkan::Queue &queue = session->queue;
  if (session->buffers.fitsInCommand(to)) {
    Result<VkCommandBuffer> commands = queue.next();
    PHASEC_TRY(commands.status());
    return session->buffers.update(*commands, to, from);
  }
  constexpr uint64_t most = vulkan::Session::stagingBytes;
  for (uint64_t done = 0; done < to.bytes; done += most) {
    Region part{to.address + done, std::min(most, to.bytes - done)};
    PHASEC_TRY(queue.wait(session->stagedUntil));
    std::memcpy(session->staging.mapped,
                static_cast<const std::byte *>(from) + done, part.bytes);
    PHASEC_TRY(copy(part, session->staging.address));
    PHASEC_TRY(queue.submit());
    session->stagedUntil = queue.submitted();
  }
  return {};
}

Status VulkanDevice::download(void *to, Region from) {
  if (from.bytes == 0)
    return synchronize();
  constexpr uint64_t most = vulkan::Session::stagingBytes;
  for (uint64_t done = 0; done < from.bytes; done += most) {
    uint64_t bytes = std::min(most, from.bytes - done);
    PHASEC_TRY(copy({session->staging.address, bytes}, from.address + done));
    PHASEC_TRY(synchronize());
    std::memcpy(static_cast<std::byte *>(to) + done, session->staging.mapped,
                bytes);
  }
  return {};
}

Status VulkanDevice::copy(Region to, const std::byte *from) {
  Result<VkCommandBuffer> commands = session->queue.next();
  PHASEC_TRY(commands.status());
  return session->buffers.copy(*commands, to, from);
}

Status VulkanDevice::clear(Region region) {
  Result<VkCommandBuffer> commands = session->queue.next();
  PHASEC_TRY(commands.status());
  return session->buffers.clear(*commands, region, session->zeros);
}

Status VulkanDevice::store(std::byte *address, uint32_t word) {
  return upload({address, sizeof(word)}, &word);
}

Status VulkanDevice::synchronize() { return session->queue.finish(); }

Status VulkanDevice::throttle(unsigned depth) {
  PHASEC_TRY(session->queue.submit());
  marks.push_back(session->queue.submitted());
  for (; marks.size() > depth; marks.pop_front())
    PHASEC_TRY(session->queue.wait(marks.front()));
  return {};
}

Result<double> VulkanDevice::time(const std::function<Status()> &work) {
  PHASEC_TRY(session->stopwatch.add());
  Status status = work();
  if (status.ok())
    status = session->stopwatch.add();
  Result<std::vector<double>> times = session->stopwatch.take();
  PHASEC_TRY(status);
  PHASEC_TRY(times.status());
  PHASEC_TRY(synchronize());
  return times->back();
}

// The device can reach a stamp only once it has been submitted.
Status VulkanDevice::stamp() {
  PHASEC_TRY(session->stamps.add());
  return session->queue.submit();
}

Result<std::vector<double>> VulkanDevice::takeStamps() {
  Result<std::vector<double>> times = session->stamps.take();
  PHASEC_TRY(synchronize());
  return times;
}

} // namespace phasec::runtime
