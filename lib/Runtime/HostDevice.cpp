// A device whose memory is the host's, and whose work is done at once.

#include "phasec/Runtime/HostDevice.h"

#include "HostLimits.h"
#include "Platform/Host.h"

#include <algorithm>
#include <cstring>

namespace phasec::runtime {

Status HostDevice::upload(Region to, const void *from) {
  std::copy_n(static_cast<const std::byte *>(from), to.bytes, to.address);
  return {};
}

Status HostDevice::download(void *to, Region from) {
  std::copy_n(from.address, from.bytes, static_cast<std::byte *>(to));
  return {};
}

Status HostDevice::copy(Region to, const std::byte *from) {
  return upload(to, from);
}

Status HostDevice::clear(Region region) {
  std::memset(region.address, 0, region.bytes);
  return {};
}

Status HostDevice::store(std::byte *address, uint32_t word) {
  return upload({address, sizeof(word)}, &word);
}

Status HostDevice::stamp() {
  stamps.push_back(std::chrono::steady_clock::now());
  return {};
}

Result<std::vector<double>> HostDevice::takeStamps() {
  std::vector<double> times;
  times.reserve(stamps.size());
  for (auto each : stamps)
    times.push_back(
        std::chrono::duration<double, std::milli>(each - stamps[0]).count());
  stamps.clear();
  return times;
}

Result<std::byte *> HostDevice::acquire(uint64_t bytes) {
  constexpr uint64_t hugePage = 2 << 20;
  // Linux maps more than it has, and kills the process that touches it.
  bool large = bytes >= hugePage;
  if (large && bytes > freeBytes())
    return nullptr;
  // Random reads of a table in small pages miss the TLB every time.
  return platform::mapPages(bytes, large);
}

void HostDevice::release(std::byte *address, uint64_t bytes) {
  platform::unmapPages(address, bytes);
}

uint64_t HostDevice::freeBytes() { return usableMemory(heldBytes()); }

} // namespace phasec::runtime
