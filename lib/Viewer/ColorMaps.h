// The scales of colour in which one number is shown.

#ifndef PHASEC_LIB_VIEWER_COLORMAPS_H
#define PHASEC_LIB_VIEWER_COLORMAPS_H

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace phasec::viewer {

struct ColorMap {
  std::string_view name;
  /// Evenly spaced, as 0xRRGGBB.
  std::array<uint32_t, 9> stops;
};

/// Viridis and magma are those of Smith and van der Walt, whose lightness rises
/// evenly. The last is for values about zero.
inline std::span<const ColorMap> colorMaps() {
  static constexpr ColorMap maps[] = {
      {"viridis",
       {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962,
        0xaddc30, 0xfde725}},
      {"magma",
       {0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779, 0xe75263, 0xfc8961,
        0xfec488, 0xfcfdbf}},
      {"grey",
       {0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0x9f9f9f, 0xbfbfbf,
        0xdfdfdf, 0xffffff}},
      {"blue to red",
       {0x2166ac, 0x4393c3, 0x92c5de, 0xd1e5f0, 0xf7f7f7, 0xfddbc7, 0xf4a582,
        0xd6604d, 0xb2182b}}};
  return maps;
}

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_COLORMAPS_H
