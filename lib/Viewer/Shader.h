// Turning a frame's results into the colours that a page shows.

#ifndef PHASEC_LIB_VIEWER_SHADER_H
#define PHASEC_LIB_VIEWER_SHADER_H

#include "Frame.h"
#include "Photos.h"

namespace phasec::viewer {

/// What the page says beside the picture.
struct Legend {
  /// The values at the ends of the scale, unless they are plain colours.
  std::optional<std::array<double, 2>> range;
  /// Whether that scale is the colour map.
  bool isMapped = false;
  /// Against the photograph.
  double psnr = NAN;
  /// The pixels that are NaN, and so magenta.
  int64_t invalid = 0;
};

/// It keeps its memory from frame to frame.
class Shader {
public:
  /// The frame has the layers that `resultsFor` names, and the first is shown.
  Legend shade(const Frame &frame, const Style &style, const Photo *photo);
  /// Red, green and blue of the last frame's pixels, row by row.
  std::span<const uint8_t> bytes() const { return {rgb.data(), used}; }

private:
  void gather(const Frame &frame, const Layer &layer, size_t first,
              size_t count);
  void deriveNormals(const Frame &frame);
  std::array<double, 2> fitRange(size_t count, bool isDistance) const;
  void clearFaintDepths();
  double compare(const Frame &frame, const Style &style, const Photo &photo);
  void mapColors(size_t colorMap, std::array<double, 2> range);
  void scaleColors(std::array<double, 2> range);
  void fade(const Frame &frame, const Layer &depth, const Style &style,
            bool showsDepth);
  int64_t markInvalid();

  /// The numbers that are shown: up to three for each pixel.
  scene::Picture values;
  scene::Picture reference;
  std::vector<uint8_t> rgb;
  size_t used = 0;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_SHADER_H
