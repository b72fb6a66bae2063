// How many of the host's cores and bytes this process may use.

#include "HostLimits.h"

#include "phasec/Runtime/Device.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

namespace phasec::runtime {
namespace {

/// The number after `key` in a file of words, or with no key its first word.
std::optional<uint64_t> readNumber(const char *path,
                                   std::string_view key = "") {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

} // namespace

unsigned usableCores() {
  cpu_set_t mask;
  uint64_t cores = sched_getaffinity(0, sizeof(mask), &mask) == 0
                       ? CPU_COUNT(&mask)
                       : std::thread::hardware_concurrency();
  uint64_t quota = 0, period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period)
    cores = std::min(cores, (quota + period - 1) / period);
  return std::max<uint64_t>(cores, 1);
}

uint64_t usableMemory(uint64_t promised) {
  uint64_t resident =
      readNumber("/proc/self/status", "VmRSS:").value_or(0) * 1024;
  uint64_t ceiling = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (auto available = readNumber("/proc/meminfo", "MemAvailable:"))
    ceiling = std::min(ceiling, *available * 1024 + resident);
  for (const char *limit : {"/sys/fs/cgroup/memory.max",
                            "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
    ceiling = std::min(ceiling, readNumber(limit).value_or(ceiling));
  // The margin is for page tables, stacks and the rest of the heap.
  uint64_t used = std::max(resident, promised) + ceiling / 16;
  return ceiling - std::min(ceiling, used);
}

Status checkHostMemory(uint64_t bytes, std::string_view tensor) {
  // Asking the system takes longer than copying a small tensor.
  if (bytes < (16 << 20) || bytes <= usableMemory())
    return {};
  return error("not enough memory on the host to copy '", tensor,
               "': ", formatBytes(bytes), " is needed and ",
               formatBytes(usableMemory()), " is free");
}

} // namespace phasec::runtime
