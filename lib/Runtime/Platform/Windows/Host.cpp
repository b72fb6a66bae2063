// Cores, memory and threads on Windows.

#include "../Host.h"

#include "Win32.h"

#include <psapi.h>

#include <algorithm>
#include <bit>

namespace phasec::runtime::platform {
namespace {

struct WindowsThread final : Thread {
  ~WindowsThread() override {
    if (!handle)
      return;
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
  }

  std::function<void()> body;
  HANDLE handle = nullptr;
};

} // namespace

uint64_t processId() { return GetCurrentProcessId(); }

std::string cpuName() {
  wchar_t name[128];
  DWORD bytes = sizeof(name);
  if (RegGetValueW(HKEY_LOCAL_MACHINE,
                   LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                   L"ProcessorNameString", RRF_RT_REG_SZ, nullptr, name,
                   &bytes) != ERROR_SUCCESS)
    return "CPU";
  return toTrimmedUtf8(name);
}

unsigned usableCores() {
  // The mask is empty if the process spans several groups of 64 cores.
  DWORD_PTR mask = 0, system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &mask, &system);
  return mask ? std::popcount(mask)
              : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

MemoryUse memoryUse() {
  PROCESS_MEMORY_COUNTERS process{};
  GetProcessMemoryInfo(GetCurrentProcess(), &process, sizeof(process));
  MEMORYSTATUSEX system{.dwLength = sizeof(system)};
  GlobalMemoryStatusEx(&system);
  uint64_t held = process.WorkingSetSize;
  return {held, std::min(system.ullTotalPhys, system.ullAvailPhys + held)};
}

// Huge pages need a privilege that ordinary programs lack.
std::byte *mapPages(uint64_t bytes, bool /*large*/) {
  return static_cast<std::byte *>(
      VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

void unmapPages(std::byte *address, uint64_t /*bytes*/) {
  VirtualFree(address, 0, MEM_RELEASE);
}

const uint64_t usualStackBytes = 1 << 20;

std::unique_ptr<Thread> Thread::start(uint64_t stackBytes,
                                      std::function<void()> body) {
  auto thread = std::make_unique<WindowsThread>();
  thread->body = std::move(body);
  auto run = [](void *function) -> DWORD {
    (*static_cast<std::function<void()> *>(function))();
    return 0;
  };
  thread->handle = CreateThread(nullptr, stackBytes, run, &thread->body,
                                STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  return thread->handle ? std::move(thread) : nullptr;
}

} // namespace phasec::runtime::platform
