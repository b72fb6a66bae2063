// Whoever uses this library: a command, Python or the viewer. The library
// prints nothing, and speaks to the user through this.

#ifndef PHASEC_TRAIN_CLIENT_H
#define PHASEC_TRAIN_CLIENT_H

#include "phasec/Target/Errors.h"

#include <functional>
#include <span>

namespace phasec::train {

using runtime::error;
using runtime::Result;
using runtime::Status;
using target::toResult;
using target::toStatus;

struct Client {
  /// Each is given a line, without its end.
  std::function<void(const std::string &)> onNote, onWarning;
  /// How the user names a setting, for a message that advises it. It is given
  /// the command line's name without the dashes, such as "overwrite".
  std::function<std::string(const std::string &)> spellSetting;
  /// Whether the user wants the work to end soon. It is asked often.
  std::function<bool()> wantsToStop;

  template <typename... Parts>
  void note(const Parts &...parts) const {
    if (onNote)
      onNote(error(parts...).message());
  }
  template <typename... Parts>
  void warn(const Parts &...parts) const {
    if (onWarning)
      onWarning(error(parts...).message());
  }
  std::string spell(const std::string &setting) const {
    return spellSetting ? spellSetting(setting) : "--" + setting;
  }
  bool isInterrupted() const { return wantsToStop && wantsToStop(); }
};

// Wording.

std::string fixed(double value, int decimals);
/// Such as "1 view" and "2 views".
std::string counted(int64_t count, std::string_view noun);
/// Such as "'a', 'b'", or "none".
std::string listed(std::span<const std::string> names);

} // namespace phasec::train

#endif // PHASEC_TRAIN_CLIENT_H
