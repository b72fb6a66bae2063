// What phasec asks of OpenEXR. The calls are in a shared object of their own,
// which is loaded when the first EXR is met.

#ifndef PHASEC_LIB_SCENE_OPENEXR_H
#define PHASEC_LIB_SCENE_OPENEXR_H

#include "phasec/Scene/Image.h"

#include <string_view>

namespace phasec::scene {

struct ExrWindow {
  int64_t left, top, width, height;
};

struct ExrPart {
  std::string name;
  bool isDeep;
  std::vector<std::string> channels;
  /// The picture's rectangle, and the one that has pixels.
  ExrWindow shown, stored;
};

/// The names of the channels for red, green, blue and alpha, which is empty if
/// absent. Grey has one name for the first three.
using ExrChannels = std::array<std::string, 4>;

struct OpenExr {
  runtime::Result<std::vector<ExrPart>> (*listParts)(std::string_view file);
  /// The pixels of a part's stored window. Luminance and chroma become RGB.
  runtime::Result<std::vector<Rgba>> (*readPart)(std::string_view file,
                                                 int part,
                                                 const ExrChannels &channels);
  /// Leaves alpha out if all pixels are opaque.
  runtime::Result<std::string> (*write)(std::span<const Rgba> pixels,
                                        int width);
};

/// The shared object's one symbol.
extern "C" const OpenExr phasecOpenExr;

runtime::Result<const OpenExr *> loadOpenExr();

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_OPENEXR_H
