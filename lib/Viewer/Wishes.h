// The messages that pages send. Each is a JSON object with a `type`.

#ifndef PHASEC_LIB_VIEWER_WISHES_H
#define PHASEC_LIB_VIEWER_WISHES_H

#include "Look.h"

#include <chrono>
#include <variant>

namespace phasec::viewer {

using Clock = std::chrono::steady_clock;

namespace wish {

/// The server makes these two.
struct Join {};
struct Leave {};
/// The page is out of sight, and wants no frames until its next look.
struct Hide {};
/// It has shown the oldest frame that it had not yet answered.
struct Seen {
  Clock::time_point at = Clock::now();
};
/// Every result at a pixel, which is given in parts of the frame's size.
struct Probe {
  scene::Spot spot;
};
struct Pause {
  bool isPaused;
};
struct Save {};
/// Without a value, the const is the source's again.
struct SetConstant {
  std::string name;
  std::optional<std::string> value;
};
/// Whether the edit of this number may drop trained tensors.
struct Answer {
  uint32_t edit;
  bool accepts;
};
struct SavePath {
  /// The contents of a path file.
  std::string text;
};

} // namespace wish

using Wish = std::variant<wish::Join, wish::Leave, Look, wish::Hide, wish::Seen,
                          wish::Probe, wish::Pause, wish::Save,
                          wish::SetConstant, wish::Answer, wish::SavePath>;

/// Refuses anything malformed, and any number beyond its limit.
Result<Wish> parseWish(std::string_view text);

/// A path file as JSON, without the frames that follow from its keyframes.
Result<std::string> parsePathFile(std::string_view text);

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_WISHES_H
