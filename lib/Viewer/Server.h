// The viewer's one port: it serves the page, and a WebSocket to each open copy
// of it.

#ifndef PHASEC_LIB_VIEWER_SERVER_H
#define PHASEC_LIB_VIEWER_SERVER_H

#include "phasec/Runtime/Status.h"

#include <cstdint>
#include <memory>
#include <string_view>

namespace phasec::viewer {

using ClientId = uint64_t;

/// Is called on the server's thread, and so must not wait for long.
class Listener {
public:
  virtual ~Listener() = default;
  virtual void opened(ClientId client) = 0;
  /// A failure closes the connection, with its message as the reason.
  virtual runtime::Status received(ClientId client, std::string_view text) = 0;
  virtual void closed(ClientId client) = 0;
};

/// All waiting is done on a thread of its own, so no client can hold up a
/// caller. One that falls silent, or too far behind, is dropped.
class Server {
public:
  /// Takes the port, but answers nobody yet. Without a port, it takes the usual
  /// one if that is free, and else any.
  static runtime::Result<std::unique_ptr<Server>> bind(const std::string &host,
                                                       std::optional<int> port);
  virtual ~Server() = default;

  /// With the token.
  virtual std::string url() const = 0;
  /// The listener must outlive the server.
  virtual void start(Listener &listener) = 0;

  // These may be called from any thread. They ignore a client that has left.
  virtual void sendText(ClientId client, std::string text) = 0;
  virtual void sendBinary(ClientId client, std::string bytes) = 0;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_SERVER_H
