// The headers of an EXR file, and which of its channels are its picture.

#ifndef PHASEC_LIB_SCENE_EXRLAYOUT_H
#define PHASEC_LIB_SCENE_EXRLAYOUT_H

#include "phasec/Scene/Image.h"

#include <string_view>

namespace phasec::scene {

/// The numbers of the channels for red, green, blue and alpha, which is -1 if
/// absent. Grey has one channel for the first three.
using ExrChannels = std::array<int, 4>;

/// The part of a file that holds its picture.
struct ExrPicture {
  /// A whole file of that one part.
  std::string bytes;
  /// As the format numbers them.
  uint8_t compression = 0;
  /// The names of all its channels, in the file's order.
  std::vector<std::string> names;
  ExrChannels channels = {};
  /// Whether a channel has fewer samples than there are pixels.
  bool isSubsampled = false;
};

runtime::Result<ExrPicture> findExrPicture(std::string_view bytes);

/// Through the machine's OpenEXR library. `feature` is what tinyexr lacks.
runtime::Result<Image> readWithOpenExr(const ExrPicture &picture,
                                       std::string_view feature);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_EXRLAYOUT_H
