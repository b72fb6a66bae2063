// Where the pages' messages wait for the thread that has the device.

#ifndef PHASEC_LIB_VIEWER_MAILBOX_H
#define PHASEC_LIB_VIEWER_MAILBOX_H

#include "Server.h"
#include "Wishes.h"

#include <condition_variable>
#include <mutex>

namespace phasec::viewer {

class Mailbox final : public Listener {
public:
  struct Letter {
    ClientId client;
    Wish wish;
  };

  void opened(ClientId client) override;
  Status received(ClientId client, std::string_view text) override;
  void closed(ClientId client) override;

  /// Ends a `waitUntil`, now or next. Any thread may call it.
  void ring();
  /// Also ends when a letter comes.
  void waitUntil(Clock::time_point time);
  std::vector<Letter> take();

private:
  void post(ClientId client, Wish wish);

  std::mutex mutex;
  std::condition_variable bell;
  bool hasRung = false;
  std::vector<Letter> letters;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_MAILBOX_H
