// Tells whoever waits at a terminal how far a long compilation is.

#include "phasec/Target/Progress.h"

#include "llvm/Support/Process.h"

#include <string>

namespace phasec::target {

using namespace std::chrono_literals;

Progress::Progress()
    : Progress(llvm::sys::Process::StandardErrIsDisplayed() ? stderr : nullptr,
               2s) {}

Progress::Progress(std::FILE *stream, std::chrono::milliseconds delay) {
  if (stream)
    thread = std::thread([=, this] { show(stream, delay); });
}

Progress::~Progress() {
  if (!thread.joinable())
    return;
  {
    std::scoped_lock lock(mutex);
    isOver = true;
  }
  ended.notify_one();
  thread.join();
}

void Progress::begin(const char *next, size_t count) {
  std::scoped_lock lock(mutex);
  stage = next;
  done = 0;
  launches = count;
}

void Progress::finishLaunch() {
  std::scoped_lock lock(mutex);
  ++done;
}

// Spaces erase the line, since not every terminal knows escape codes.
void Progress::show(std::FILE *stream, std::chrono::milliseconds delay) {
  auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex);
  int widest = 0;
  for (auto wait = delay; !ended.wait_for(lock, wait, [&] { return isOver; });
       wait = 250ms) {
    std::string line =
        "compiling for " +
        std::to_string((std::chrono::steady_clock::now() - start) / 1s) +
        " s: " + stage;
    if (launches)
      line += ", " + std::to_string(done) + " of " + std::to_string(launches) +
              " launches done";
    widest = std::max(widest, static_cast<int>(line.size()));
    std::fprintf(stream, "\r%-*s", widest, line.c_str());
    std::fflush(stream);
  }
  if (widest)
    std::fprintf(stream, "\r%*s\r", widest, "");
  std::fflush(stream);
}

} // namespace phasec::target
