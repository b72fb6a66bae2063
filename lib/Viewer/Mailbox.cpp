// Where the pages' messages wait for the thread that has the device.

#include "Mailbox.h"

#include <utility>

namespace phasec::viewer {

constexpr int maxLettersOfOnePage = 256;

void Mailbox::opened(ClientId client) { post(client, wish::Join()); }
void Mailbox::closed(ClientId client) { post(client, wish::Leave()); }

Status Mailbox::received(ClientId client, std::string_view text) {
  Result<Wish> parsed = parseWish(text);
  PHASEC_TRY(parsed.status());
  // Only the newest of these matters, so the picture never lags behind.
  bool supersedes = std::holds_alternative<Look>(*parsed) ||
                    std::holds_alternative<wish::Probe>(*parsed) ||
                    std::holds_alternative<wish::SavePath>(*parsed);
  std::lock_guard lock(mutex);
  std::erase_if(letters, [&](const Letter &letter) {
    return supersedes && letter.client == client &&
           letter.wish.index() == parsed->index();
  });
  if (std::ranges::count(letters, client, &Letter::client) >=
      maxLettersOfOnePage)
    return error("too many messages at once");
  letters.push_back({client, std::move(*parsed)});
  bell.notify_one();
  return {};
}

void Mailbox::post(ClientId client, Wish wish) {
  std::lock_guard lock(mutex);
  letters.push_back({client, std::move(wish)});
  bell.notify_one();
}

void Mailbox::ring() {
  std::lock_guard lock(mutex);
  hasRung = true;
  bell.notify_one();
}

void Mailbox::waitUntil(Clock::time_point time) {
  std::unique_lock lock(mutex);
  bell.wait_until(lock, time, [&] { return hasRung || !letters.empty(); });
  hasRung = false;
}

std::vector<Mailbox::Letter> Mailbox::take() {
  std::lock_guard lock(mutex);
  return std::exchange(letters, {});
}

} // namespace phasec::viewer
