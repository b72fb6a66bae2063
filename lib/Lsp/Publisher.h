// Keeps the client's diagnostics up to date, in the time between its messages.

#ifndef PHASEC_LSP_PUBLISHER_H
#define PHASEC_LSP_PUBLISHER_H

#include "BackgroundCheck.h"
#include "Workspace.h"
#include "phasec/Lsp/Server.h"

#include "llvm/Support/LSP/Transport.h"

namespace phasec::lsp {

/// The front end's findings go out at once. The rest of the compiler runs when
/// the typing pauses.
class Publisher {
public:
  Publisher(Workspace &workspace, const Settings &settings,
            protocol::JSONTransport &transport)
      : workspace(workspace), settings(settings), transport(transport) {}

  /// The first is the most urgent.
  void markStale(const std::vector<std::string> &paths);
  void withdraw(const protocol::URIForFile &closed);
  void publishStale();
  /// Returns when the client has sent something, or nothing is left to do.
  void workUntilInput();

private:
  void publishNext();
  void publish(const std::string &path, const frontend::Findings &findings);

  Workspace &workspace;
  const Settings &settings;
  protocol::JSONTransport &transport;
  std::vector<std::string> stale;
  /// Those that await their full check. `running` is the first's.
  std::vector<std::string> unchecked;
  std::optional<BackgroundCheck> running;
};

} // namespace phasec::lsp

#endif // PHASEC_LSP_PUBLISHER_H
