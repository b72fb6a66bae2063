// The cores, memory and threads that the operating system gives this process.
// Each folder beside this file implements it, SharedLibrary.h and the runtime's
// File.h for one system. Nothing else in the runtime includes a system header.

#ifndef PHASEC_LIB_RUNTIME_PLATFORM_HOST_H
#define PHASEC_LIB_RUNTIME_PLATFORM_HOST_H

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace phasec::runtime::platform {

/// It changes in a forked process.
uint64_t processId();

/// The maker's name for the CPU, or "CPU" if the system has none.
std::string cpuName();

/// The cores in the affinity mask, or fewer under a container's quota.
unsigned usableCores();

struct MemoryUse {
  /// The bytes that the process has, and the most that it could have.
  uint64_t held, ceiling;
};
MemoryUse memoryUse();

/// Zeroed pages, or null. A `large` range asks for huge pages.
std::byte *mapPages(uint64_t bytes, bool large);
void unmapPages(std::byte *address, uint64_t bytes);

/// The stack that the system gives a program's first thread by default.
extern const uint64_t usualStackBytes;

/// A thread with a stack of a chosen size, which `std::thread` cannot make.
class Thread {
public:
  /// Null if the system refuses.
  static std::unique_ptr<Thread> start(uint64_t stackBytes,
                                       std::function<void()> body);
  /// Waits for the body to return.
  virtual ~Thread() = default;
};

} // namespace phasec::runtime::platform

#endif // PHASEC_LIB_RUNTIME_PLATFORM_HOST_H
