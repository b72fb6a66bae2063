// Threads that wait for a kernel, and run it with denormals flushed to zero.

#ifndef PHASEC_LIB_RUNTIME_THREADPOOL_H
#define PHASEC_LIB_RUNTIME_THREADPOOL_H

#include "Platform/Host.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace phasec::runtime {

class ThreadPool {
public:
  /// Each worker can put `localBytes` on its stack. There are fewer workers
  /// than asked for, perhaps none, if the system refuses a thread.
  ThreadPool(unsigned workers, uint64_t localBytes);
  ~ThreadPool();

  unsigned size() const { return callerWorks + threads.size(); }
  uint64_t localBytes() const { return stackBytes; }

  /// Calls `work` with each number below `workers`, and waits for them all.
  /// The calls may run one after another, so none may wait for another.
  template <typename Work>
  void run(unsigned workers, const Work &work) {
    // A function that holds only a reference allocates nothing.
    dispatch(workers, std::cref(work));
  }

private:
  struct alignas(64) Thread {
    unsigned worker = 0;
    /// Whoever clears this does the worker's part: the thread, or the caller.
    std::atomic<bool> called = false;
    std::unique_ptr<platform::Thread> handle;
  };

  void dispatch(unsigned workers, const std::function<void(unsigned)> &work);
  void serve(Thread &thread);
  template <typename Condition>
  void await(std::condition_variable &signal, Condition condition);
  void notify(std::condition_variable &signal);

  uint64_t stackBytes;
  /// The caller is worker 0, unless its stack may be too small.
  bool callerWorks;
  std::deque<Thread> threads;
  /// Null tells the threads to end.
  const std::function<void(unsigned)> *job = nullptr;
  std::atomic<unsigned> running = 0;
  std::mutex mutex;
  std::condition_variable started, finished;
};

} // namespace phasec::runtime

#endif // PHASEC_LIB_RUNTIME_THREADPOOL_H
