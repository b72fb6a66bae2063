// Cores, memory and threads on Linux.

#include "../Host.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <thread>

namespace phasec::runtime::platform {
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

struct PosixThread final : Thread {
  ~PosixThread() override {
    if (started)
      pthread_join(handle, nullptr);
  }

  std::function<void()> body;
  pthread_t handle{};
  bool started = false;
};

} // namespace

uint64_t processId() { return getpid(); }

std::string cpuName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  }
  return "CPU";
}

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

MemoryUse memoryUse() {
  uint64_t resident =
      readNumber("/proc/self/status", "VmRSS:").value_or(0) * 1024;
  uint64_t ceiling = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (auto available = readNumber("/proc/meminfo", "MemAvailable:"))
    ceiling = std::min(ceiling, *available * 1024 + resident);
  for (const char *limit : {"/sys/fs/cgroup/memory.max",
                            "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
    ceiling = std::min(ceiling, readNumber(limit).value_or(ceiling));
  return {resident, ceiling};
}

std::byte *mapPages(uint64_t bytes, bool large) {
  void *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return nullptr;
  if (large)
    madvise(address, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte *>(address);
}

void unmapPages(std::byte *address, uint64_t bytes) { munmap(address, bytes); }

const uint64_t usualStackBytes = 8 << 20;

std::unique_ptr<Thread> Thread::start(uint64_t stackBytes,
                                      std::function<void()> body) {
  auto thread = std::make_unique<PosixThread>();
  thread->body = std::move(body);
  auto run = [](void *function) -> void * {
    (*static_cast<std::function<void()> *>(function))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  thread->started =
      pthread_create(&thread->handle, &attributes, run, &thread->body) == 0;
  pthread_attr_destroy(&attributes);
  return thread->started ? std::move(thread) : nullptr;
}

} // namespace phasec::runtime::platform
