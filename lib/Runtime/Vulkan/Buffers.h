// The buffers on a device, by their addresses, and commands that move bytes.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_BUFFERS_H
#define PHASEC_LIB_RUNTIME_VULKAN_BUFFERS_H

#include "Connection.h"

namespace phasec::runtime::vulkan {

/// Shaders take addresses, but Vulkan's own commands take a buffer and an
/// offset.
class Buffers {
public:
  explicit Buffers(const Connection &gpu) : gpu(gpu) {}

  struct Block {
    /// Aligned to 64 bytes.
    std::byte *address = nullptr;
    /// Where the host sees it, if it does.
    std::byte *mapped = nullptr;
  };
  /// Not zeroed.
  Result<Block> allocate(uint64_t bytes, bool isMapped);
  Result<std::byte *> borrow(VkBuffer buffer, uint64_t bytes);
  bool isBorrowed(const void *address) const;
  /// Frees or forgets the buffer that holds an address.
  void remove(const void *address);
  /// Commands that were recorded before a removal may name that buffer.
  uint64_t removals() const { return removed; }

  bool holds(Region region) const { return locate(region).ok(); }

  // These record commands, and no barrier.

  Status copy(VkCommandBuffer commands, Region to, const std::byte *from) const;
  /// `zeros` are three bytes that hold zero, for ends that are not whole words.
  Status clear(VkCommandBuffer commands, Region region,
               const std::byte *zeros) const;
  /// The bytes go into the command itself, if `fitsInCommand`.
  Status update(VkCommandBuffer commands, Region to, const void *from) const;
  bool fitsInCommand(Region to) const;

private:
  struct Entry {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    uint64_t bytes = 0;
  };
  struct Place {
    VkBuffer buffer;
    uint64_t offset;
  };

  Result<Place> locate(Region region) const;
  uint64_t addressOf(VkBuffer buffer) const;

  const Connection &gpu;
  std::map<uint64_t, Entry> entries;
  uint64_t removed = 0;
};

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_BUFFERS_H
