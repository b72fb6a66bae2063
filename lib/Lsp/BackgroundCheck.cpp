// Runs a slow check in a child process, which sends its findings as JSON.

#include "BackgroundCheck.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace phasec;
using namespace phasec::lsp;

/// The editor and the server's quick answers come first.
static constexpr int childNiceness = 10;

[[noreturn]] static void
runChild(llvm::function_ref<frontend::Findings()> check, int pipe) noexcept {
  // Standard output is the client's.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setpriority(PRIO_PROCESS, 0, childNiceness);
  llvm::raw_fd_ostream out(pipe, /*shouldClose=*/false);
  out << llvm::json::Value(check());
  out.flush();
  _exit(0);
}

BackgroundCheck::BackgroundCheck(
    llvm::function_ref<frontend::Findings()> check) {
  std::array<int, 2> ends;
  if (::pipe(ends.data()))
    return;
  child = fork();
  if (!child) {
    close(ends[0]);
    runChild(check, ends[1]);
  }
  close(ends[1]);
  pipe = ends[0];
}

BackgroundCheck::~BackgroundCheck() {
  if (child > 0) {
    kill(child, SIGKILL);
    llvm::sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
  }
  if (pipe >= 0)
    close(pipe);
}

bool BackgroundCheck::proceed() {
  std::array<char, 4096> buffer;
  ssize_t size =
      llvm::sys::RetryAfterSignal(-1, read, pipe, buffer.data(), buffer.size());
  received.append(buffer.data(), std::max<ssize_t>(size, 0));
  return size > 0;
}

std::optional<frontend::Findings> BackgroundCheck::result() const {
  return llvm::expectedToOptional(
      llvm::json::parse<frontend::Findings>(received));
}
