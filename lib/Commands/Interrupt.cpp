// Ending by an exit status where a signal would end the process.

#include "Interrupt.h"

#include <atomic>
#include <csignal>
#include <ctime>
#include <initializer_list>
#include <string_view>

#include <unistd.h>

namespace phasec::tool {

/// When the first deferred signal came, or 0. A handler can only reach a
/// global.
static std::atomic<std::time_t> interruptedAt = 0;

static void quit(int) {
  constexpr std::string_view message = "\nphasec: error: interrupted\n";
  [[maybe_unused]] ssize_t written =
      ::write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

/// A wrapper such as `timeout` may pass one signal on twice, so only one that
/// comes later counts as the second.
static void defer(int signal) {
  std::time_t now = std::time(nullptr);
  if (!interruptedAt)
    interruptedAt = now;
  else if (now > interruptedAt + 1)
    quit(signal);
}

static void onInterrupt(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (int signal : {SIGINT, SIGTERM})
    sigaction(signal, &action, nullptr);
  // Under `nohup`, a terminal that closes must go on being ignored.
  struct sigaction before = {};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);
}

void handleSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  onInterrupt(quit);
}

void deferInterrupt() { onInterrupt(defer); }

bool interrupted() { return interruptedAt != 0; }

} // namespace phasec::tool
