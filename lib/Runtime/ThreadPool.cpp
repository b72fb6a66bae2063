// Threads that wait for a kernel, and run it with denormals flushed to zero.

#include "ThreadPool.h"

#include <cassert>
#include <chrono>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace phasec::runtime {
namespace {

#if defined(__x86_64__)
constexpr uint64_t flushDenormals = 0x8040; // MXCSR's FTZ and DAZ
uint64_t floatMode() { return _mm_getcsr(); }
void setFloatMode(uint64_t mode) { _mm_setcsr(mode); }
void relax() { _mm_pause(); }
#elif defined(__aarch64__)
constexpr uint64_t flushDenormals = 1 << 24; // FPCR's FZ
uint64_t floatMode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void setFloatMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
void relax() { asm volatile("yield"); }
#else
#error "the CPU device runs on x86-64 and AArch64"
#endif

/// What is safe to put on a stack that someone else made.
uint64_t callerLocalBytes() { return platform::usualStackBytes / 8; }
/// For spilled registers, which a kernel's `localBytes` does not count.
constexpr uint64_t stackMargin = 8 << 20;
/// Longer than the gap between two launches, and than waking a thread takes.
constexpr std::chrono::microseconds spinTime(100);

} // namespace

ThreadPool::ThreadPool(unsigned workers, uint64_t localBytes)
    : stackBytes(std::max(localBytes, callerLocalBytes())),
      callerWorks(localBytes <= callerLocalBytes()) {
  for (unsigned worker = callerWorks; worker < workers; ++worker) {
    Thread &thread = threads.emplace_back();
    thread.worker = worker;
    thread.handle = platform::Thread::start(stackBytes + stackMargin,
                                            [this, &thread] { serve(thread); });
    if (!thread.handle) {
      threads.pop_back();
      break;
    }
  }
}

ThreadPool::~ThreadPool() {
  job = nullptr;
  for (Thread &thread : threads)
    thread.called = true;
  notify(started);
  for (Thread &thread : threads)
    thread.handle.reset();
}

template <typename Condition>
void ThreadPool::await(std::condition_variable &signal, Condition condition) {
  auto deadline = std::chrono::steady_clock::now() + spinTime;
  while (!condition() && std::chrono::steady_clock::now() < deadline)
    relax();
  if (condition())
    return;
  std::unique_lock lock(mutex);
  signal.wait(lock, condition);
}

void ThreadPool::notify(std::condition_variable &signal) {
  // The lock keeps this from falling between a sleeper's test and its sleep.
  std::lock_guard lock(mutex);
  signal.notify_all();
}

void ThreadPool::serve(Thread &thread) {
  setFloatMode(floatMode() | flushDenormals);
  while (true) {
    await(started, [&] { return thread.called.load(); });
    if (!thread.called.exchange(false))
      continue;
    if (!job)
      return;
    (*job)(thread.worker);
    if (--running == 0)
      notify(finished);
  }
}

void ThreadPool::dispatch(unsigned workers,
                          const std::function<void(unsigned)> &work) {
  assert(workers >= 1 && workers <= size());
  unsigned helpers = workers - callerWorks;
  job = &work;
  running = helpers;
  for (unsigned i = 0; i < helpers; ++i)
    threads[i].called = true;
  if (helpers)
    notify(started);
  if (callerWorks) {
    uint64_t mode = floatMode();
    setFloatMode(mode | flushDenormals);
    work(0);
    // On a busy machine, a thread may wait milliseconds for a core.
    for (unsigned i = 0; i < helpers; ++i) {
      if (threads[i].called && threads[i].called.exchange(false)) {
        work(threads[i].worker);
        --running;
      }
    }
    setFloatMode(mode);
  }
  await(finished, [&] { return running == 0; });
}

} // namespace phasec::runtime
