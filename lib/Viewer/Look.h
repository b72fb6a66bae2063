// What a page asks to see.

#ifndef PHASEC_LIB_VIEWER_LOOK_H
#define PHASEC_LIB_VIEWER_LOOK_H

#include "phasec/Model/Facts.h"

namespace phasec::viewer {

using runtime::error;
using runtime::Result;
using runtime::Status;

inline constexpr int maxFrameSide = 4096;
inline constexpr int64_t maxFramePixels = 3840 * 2160;

/// All that the kernel's results depend on.
struct Sight {
  /// Of a finished frame.
  int width = 0, height = 0;
  /// In the data's own coordinates.
  scene::Pose pose = {};
  /// The horizontal field of view, in radians.
  double angle = 0.7;
  double time = 0;
  /// For a kernel that takes `uv`: the left, top, width and height of the part
  /// of the image that is seen.
  std::array<double, 4> window = {0, 0, 1, 1};
  /// A posed photograph's camera takes the place of all of the above.
  std::optional<size_t> photo;
  model::Background background = model::Background::White;

  bool operator==(const Sight &) const = default;
};

enum class Comparison : uint8_t { None, Photo, Error };

/// How results become colours.
struct Style {
  /// The label of one, or `derivedNormals`. If the kernel has no such result,
  /// its colour is shown.
  std::string result;
  /// One of its numbers alone.
  std::optional<int> channel;
  size_t colorMap = 0;
  /// The values at the two ends of the scale. By default they fit the frame.
  std::optional<std::array<double, 2>> range;
  Comparison comparison = Comparison::None;
  /// Where the photograph begins, as a part of the width.
  double split = 0;
  /// What lies outside is faded, if the kernel has a `depth`.
  std::optional<scene::Box> crop;
  /// Whether to send a full-sized frame without loss, as for a screenshot.
  bool isExact = false;
};

/// No result can have this label.
inline constexpr const char *derivedNormals = "normals from depth";

struct Look {
  /// The page's own count, which its frames repeat.
  uint32_t serial = 0;
  Sight sight;
  Style style;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_LOOK_H
