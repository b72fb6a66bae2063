// How much of the host's memory this process may use.

#include "HostLimits.h"

#include "Platform/Host.h"
#include "phasec/Runtime/Device.h"

#include <algorithm>

namespace phasec::runtime {

uint64_t usableMemory(uint64_t promised) {
  auto [resident, ceiling] = platform::memoryUse();
  // The margin is for page tables, stacks and the rest of the heap.
  uint64_t used = std::max(resident, promised) + ceiling / 16;
  return ceiling - std::min(ceiling, used);
}

Status checkHostMemory(uint64_t bytes, std::string_view tensor) {
  // Asking the system takes longer than copying a small tensor.
  if (bytes < (16 << 20) || bytes <= usableMemory())
    return {};
  return outOfMemoryOn("the host to copy '", tensor, "': ", formatBytes(bytes),
                       " is needed and ", formatBytes(usableMemory()),
                       " is free");
}

} // namespace phasec::runtime
