// The clocks that work is timed by.

#ifndef PHASEC_TRAIN_CLOCKS_H
#define PHASEC_TRAIN_CLOCKS_H

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

namespace phasec::train {

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// Stands still while the process is suspended. No signal tells of SIGSTOP, a
/// debugger or a frozen container. So a thread looks at the time often, and a
/// long gap between two looks is left out.
class ActiveClock {
public:
  double seconds() {
    constexpr double longestGap = 0.15;
    std::lock_guard lock(mutex);
    double now = wall.seconds(), gap = now - std::exchange(lastLook, now);
    return active += gap < longestGap ? gap : 0;
  }

private:
  Stopwatch wall;
  std::mutex mutex;
  double lastLook = 0, active = 0;
  std::jthread watcher{[this](const std::stop_token &stop) {
    for (; !stop.stop_requested(); seconds())
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }};
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_CLOCKS_H
