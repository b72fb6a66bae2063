// What all devices share: the memory pool.

#include "phasec/Runtime/Device.h"

#include <algorithm>
#include <chrono>
#include <iomanip>

namespace phasec::runtime {

void Memory::Return::operator()(std::byte *address) const {
  device->idle.emplace(capacity, address);
}

Result<Memory> Device::allocate(uint64_t bytes) {
  auto tooLarge = [&] {
    return outOfMemoryOn(facts.name, ": ", formatBytes(bytes),
                         " is needed and ", formatBytes(availableBytes()),
                         " is free");
  };
  if (bytes > INT64_MAX)
    return tooLarge();
  constexpr uint64_t slack = 64, granule = 256;
  uint64_t capacity = (bytes + slack + granule - 1) / granule * granule;

  Memory memory;
  memory.bytes = bytes;
  auto fit = idle.lower_bound(capacity);
  if (fit != idle.end() && fit->first / 2 <= capacity) {
    // Work is done in order, so whatever used the block ends before the clear.
    memory.block = {fit->second, Memory::Return{this, fit->first}};
    idle.erase(fit);
    PHASEC_TRY(clear({memory.block.get(), capacity}));
    return memory;
  }

  // The pool grows only when nothing in it is idle.
  trim();
  Result<std::byte *> address = acquire(capacity);
  PHASEC_TRY(address.status());
  if (!*address)
    return tooLarge();
  held += capacity;
  peak = std::max(peak, held);
  memory.block = {*address, Memory::Return{this, capacity}};
  return memory;
}

uint64_t Device::availableBytes() {
  uint64_t bytes = freeBytes();
  for (auto [capacity, address] : idle)
    bytes += capacity;
  return bytes;
}

void Device::trim() {
  for (auto [capacity, address] : idle) {
    release(address, capacity);
    held -= capacity;
  }
  idle.clear();
}

Result<double> Device::time(const std::function<Status()> &work) {
  auto start = std::chrono::steady_clock::now();
  PHASEC_TRY(work());
  auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(elapsed).count();
}

uint32_t countBlocks(const Kernel &kernel, int64_t items, uint32_t limit) {
  int64_t teams = (items - 1) / kernel.blockItems + 1;
  return std::clamp<int64_t>(teams * kernel.team, 1, limit);
}

std::string formatBytes(uint64_t bytes) {
  if (bytes < 1024)
    return std::to_string(bytes) + " B";
  double value = static_cast<double>(bytes) / 1024;
  const char *prefix = "KMGTPE";
  while (value >= 1024) {
    value /= 1024;
    ++prefix;
  }
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << value << ' ' << *prefix << "iB";
  return text.str();
}

} // namespace phasec::runtime
