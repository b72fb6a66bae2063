// The buffers on a device, by their addresses, and commands that move bytes.

#include "Buffers.h"

#include <algorithm>

namespace phasec::runtime::vulkan {

/// The first type of memory that has the wanted properties is the fastest.
static uint32_t chooseMemory(const Adapter &adapter, uint32_t allowed,
                             bool isMapped) {
  constexpr VkMemoryPropertyFlags shared = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  auto find = [&](VkMemoryPropertyFlags wanted) -> std::optional<uint32_t> {
    for (uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type)
      if (allowed >> type & 1 &&
          (adapter.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    return std::nullopt;
  };
  // Vulkan promises both kinds to every buffer, but for the cache.
  if (!isMapped)
    return find(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT).value_or(0);
  return find(shared | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
      .value_or(find(shared).value_or(0));
}

uint64_t Buffers::addressOf(VkBuffer buffer) const {
  VkBufferDeviceAddressInfo which{
      .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
  return gpu.vkGetBufferDeviceAddress(gpu.device, &which);
}

Result<Buffers::Block> Buffers::allocate(uint64_t bytes, bool isMapped) {
  constexpr std::string_view action = "allocate a buffer";
  constexpr uint64_t alignment = 64;
  uint64_t most = gpu.adapter.largestBuffer();
  if (bytes + alignment > most)
    return outOfMemoryOn(
        "vulkan: ", formatBytes(bytes),
        " is needed in one piece, and the device's largest is ",
        formatBytes(most));

  Entry entry{.bytes = bytes + alignment};
  auto buffer = gpu.make(gpu.vkCreateBuffer, gpu.vkDestroyBuffer,
                         {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = entry.bytes,
                          .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                   VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT},
                         action);
  PHASEC_TRY(buffer.status());
  entry.buffer = *buffer;
  VkMemoryRequirements needs;
  gpu.vkGetBufferMemoryRequirements(gpu.device, buffer->get(), &needs);
  VkMemoryAllocateFlagsInfo flags{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  auto memory = gpu.make(gpu.vkAllocateMemory, gpu.vkFreeMemory,
                         {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                          .pNext = &flags,
                          .allocationSize = needs.size,
                          .memoryTypeIndex = chooseMemory(
                              gpu.adapter, needs.memoryTypeBits, isMapped)},
                         "allocate " + formatBytes(bytes));
  PHASEC_TRY(memory.status());
  entry.memory = *memory;
  PHASEC_TRY(
      check(gpu.vkBindBufferMemory(gpu.device, buffer->get(), memory->get(), 0),
            action));

  uint64_t start = addressOf(buffer->get()), padding = -start % alignment;
  Block block{reinterpret_cast<std::byte *>(start + padding)};
  if (isMapped) {
    void *mapped = nullptr;
    PHASEC_TRY(check(gpu.vkMapMemory(gpu.device, memory->get(), 0,
                                     VK_WHOLE_SIZE, 0, &mapped),
                     action));
    block.mapped = static_cast<std::byte *>(mapped) + padding;
  }
  entries.emplace(start, std::move(entry));
  return block;
}

Result<std::byte *> Buffers::borrow(VkBuffer buffer, uint64_t bytes) {
  uint64_t start = addressOf(buffer);
  auto *address = reinterpret_cast<std::byte *>(start);
  auto after = entries.upper_bound(start);
  if (holds({address, 1}) ||
      (after != entries.end() && after->first - start < bytes))
    return error("the buffer overlaps one that the device already has");
  entries[start] = {.buffer = {buffer, [](VkBuffer) {}}, .bytes = bytes};
  return address;
}

bool Buffers::isBorrowed(const void *address) const {
  auto found = entries.find(reinterpret_cast<uint64_t>(address));
  return found != entries.end() && !found->second.memory;
}

void Buffers::remove(const void *address) {
  entries.erase(
      std::prev(entries.upper_bound(reinterpret_cast<uint64_t>(address))));
  ++removed;
}

Result<Buffers::Place> Buffers::locate(Region region) const {
  auto address = reinterpret_cast<uint64_t>(region.address);
  if (auto after = entries.upper_bound(address); after != entries.begin()) {
    const auto &[start, entry] = *std::prev(after);
    uint64_t offset = address - start;
    if (offset < entry.bytes && region.bytes <= entry.bytes - offset)
      return Place{entry.buffer.get(), offset};
  }
  return error("the ", region.bytes, " bytes at ", region.address,
               " are in none of the Vulkan device's buffers");
}

Status Buffers::copy(VkCommandBuffer commands, Region to,
                     const std::byte *from) const {
  if (to.bytes == 0)
    return {};
  Result<Place> target = locate(to);
  PHASEC_TRY(target.status());
  Result<Place> source = locate({const_cast<std::byte *>(from), to.bytes});
  PHASEC_TRY(source.status());
  VkBufferCopy range{source->offset, target->offset, to.bytes};
  gpu.vkCmdCopyBuffer(commands, source->buffer, target->buffer, 1, &range);
  return {};
}

Status Buffers::clear(VkCommandBuffer commands, Region region,
                      const std::byte *zeros) const {
  if (region.bytes == 0)
    return {};
  Result<Place> place = locate(region);
  PHASEC_TRY(place.status());
  uint64_t head = std::min(-place->offset % 4, region.bytes);
  uint64_t body = (region.bytes - head) / 4 * 4;
  if (body)
    gpu.vkCmdFillBuffer(commands, place->buffer, place->offset + head, body, 0);
  PHASEC_TRY(copy(commands, {region.address, head}, zeros));
  return copy(commands,
              {region.address + head + body, region.bytes - head - body},
              zeros);
}

bool Buffers::fitsInCommand(Region to) const {
  Result<Place> place = locate(to);
  return place.ok() && to.bytes && to.bytes <= 65536 &&
         (place->offset | to.bytes) % 4 == 0;
}

Status Buffers::update(VkCommandBuffer commands, Region to,
                       const void *from) const {
  Result<Place> place = locate(to);
  PHASEC_TRY(place.status());
  gpu.vkCmdUpdateBuffer(commands, place->buffer, place->offset, to.bytes, from);
  return {};
}

} // namespace phasec::runtime::vulkan
