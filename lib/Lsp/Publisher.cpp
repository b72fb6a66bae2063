// Keeps the client's diagnostics up to date, in the time between its messages.

#include "Publisher.h"

#include "Features.h"

#include "llvm/Support/Errno.h"

#include <poll.h>
#include <unistd.h>

using namespace phasec;
using namespace phasec::lsp;

/// A pause this long, in milliseconds, starts the full check.
static constexpr int typingPause = 200;

/// Waits for the client or for `other`, and gives whether it was the client. A
/// negative time has no end.
static bool awaitClient(int milliseconds, int other = -1) {
  std::array<pollfd, 2> sources{
      {{STDIN_FILENO, POLLIN, 0}, {other, POLLIN, 0}}};
  llvm::sys::RetryAfterSignal(-1, poll, sources.data(), sources.size(),
                              milliseconds);
  return sources[0].revents;
}

void Publisher::markStale(const std::vector<std::string> &paths) {
  for (const std::string &path : llvm::reverse(paths)) {
    if (!unchecked.empty() && unchecked.front() == path)
      running.reset();
    llvm::erase(unchecked, path);
    llvm::erase(stale, path);
    stale.insert(stale.begin(), path);
  }
}

void Publisher::withdraw(const protocol::URIForFile &closed) {
  markStale({closed.file().str()});
  stale.erase(stale.begin());
  transport.notify(
      "textDocument/publishDiagnostics",
      json::Object{{"uri", closed}, {"diagnostics", json::Array()}});
}

void Publisher::publish(const std::string &path,
                        const frontend::Findings &findings) {
  const Workspace::Document &document = *workspace.findDocument(path);
  transport.notify(
      "textDocument/publishDiagnostics",
      json::Object{
          {"uri", document.uri},
          {"version", document.version},
          {"diagnostics",
           toDiagnostics(workspace, workspace.viewOf(path), findings)}});
}

void Publisher::publishNext() {
  std::string path = stale.front();
  stale.erase(stale.begin());
  if (workspace.isLibraryCopy(path))
    return publish(path, {});
  View view = workspace.viewOf(path);
  const frontend::Findings &findings = view.analysis->findings;
  publish(path, findings);
  if (findings.empty() ||
      findings.front().severity != frontend::Severity::Error)
    unchecked.push_back(path);
}

void Publisher::publishStale() {
  while (!stale.empty())
    publishNext();
}

void Publisher::workUntilInput() {
  while (!stale.empty()) {
    if (awaitClient(0))
      return;
    publishNext();
  }
  while (!unchecked.empty()) {
    const std::string &path = unchecked.front();
    View view = workspace.viewOf(path);
    if (!running) {
      if (awaitClient(typingPause))
        return;
      running.emplace(
          [&] { return settings.checkFully(view.analysis->request); });
    }
    for (bool isOpen = running->descriptor() >= 0; isOpen;
         isOpen = running->proceed())
      if (awaitClient(-1, running->descriptor()))
        return;
    if (std::optional<frontend::Findings> findings = running->result())
      publish(path, *findings);
    else
      protocol::Logger::error("the full check of {0} did not finish", path);
    running.reset();
    unchecked.erase(unchecked.begin());
  }
}
