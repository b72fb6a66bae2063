// Finds how many pixels can be had in a given time.

#ifndef PHASEC_LIB_VIEWER_PACE_H
#define PHASEC_LIB_VIEWER_PACE_H

#include <cstdint>
#include <optional>

namespace phasec::viewer {

inline constexpr int64_t fewestPixels = 48 * 27;
/// The most by which a frame's pixels exceed the last one's.
inline constexpr int64_t mostGrowth = 9;

/// Fewer pixels are not always quicker: a small frame puts all of a scene's
/// splats into a few tiles. So where a small size stops growing, a larger one
/// is tried, and becomes the least if it takes no longer.
class Pace {
public:
  explicit Pace(double pixels) : fitting(pixels) {}
  int64_t pixels() const { return int64_t(fitting); }
  /// So many took so long, and `allowed` seconds would have been right.
  void note(int64_t pixels, double seconds, double allowed);

private:
  void adjust(int64_t pixels, double seconds, double allowed);

  double fitting, least = fewestPixels;
  /// The frame that a larger one is to be compared with.
  struct Trial {
    int64_t pixels;
    double seconds, fitting;
  };
  std::optional<Trial> trial;
  bool triesLarger = true;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_PACE_H
