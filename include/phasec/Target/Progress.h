// Tells whoever waits at a terminal how far a long compilation is.

#ifndef PHASEC_TARGET_PROGRESS_H
#define PHASEC_TARGET_PROGRESS_H

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

namespace phasec::target {

/// Keeps one line up to date, and erases it at the end. Any thread may call it.
class Progress {
public:
  /// On standard error if that is a terminal, once two seconds have passed.
  Progress();
  /// Null shows nothing.
  Progress(std::FILE *stream, std::chrono::milliseconds delay);
  ~Progress();

  /// `stage` is a literal, such as "optimising".
  void begin(const char *stage, size_t launches);
  void finishLaunch();

private:
  void show(std::FILE *stream, std::chrono::milliseconds delay);

  std::mutex mutex;
  std::condition_variable ended;
  const char *stage = "scheduling";
  size_t done = 0, launches = 0;
  bool isOver = false;
  std::thread thread;
};

} // namespace phasec::target

#endif // PHASEC_TARGET_PROGRESS_H
