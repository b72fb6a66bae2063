// What lib/Train has to say to Python, and how Python stops it.

#ifndef PHASEC_LIB_PYTHON_LISTENER_H
#define PHASEC_LIB_PYTHON_LISTENER_H

#include "phasec/Train/Client.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace phasec::python {

/// Work that has a device must not wait for the GIL, since a thread with the
/// GIL may be waiting for the device. So its messages are kept until it
/// returns.
class Listener {
public:
  /// Whether it is a warning, and its text.
  using Message = std::pair<bool, std::string>;

  train::Client client() const {
    auto keep = [state = state](bool isWarning) {
      return [state, isWarning](const std::string &line) {
        std::lock_guard lock(state->mutex);
        state->messages.emplace_back(isWarning, line);
      };
    };
    return {keep(false), keep(true), spell,
            [state = state] { return state->stops.load(); }};
  }

  void stop() { state->stops = true; }

  std::vector<Message> takeMessages() {
    std::lock_guard lock(state->mutex);
    return std::exchange(state->messages, {});
  }

private:
  static std::string spell(const std::string &setting) {
    if (setting == "overwrite" || setting == "resume" || setting == "upright")
      return setting + "=True";
    if (setting == "check-numerics")
      return "`phasec train --check-numerics`";
    std::string keyword = setting == "extern" ? "externs" : setting;
    std::ranges::replace(keyword, '-', '_');
    return "`" + keyword + "`";
  }

  struct State {
    std::mutex mutex;
    std::vector<Message> messages;
    std::atomic<bool> stops = false;
  };
  std::shared_ptr<State> state = std::make_shared<State>();
};

} // namespace phasec::python

#endif // PHASEC_LIB_PYTHON_LISTENER_H
