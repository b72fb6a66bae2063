// The image formats. Their messages give the cause, and callers add the path.

#ifndef PHASEC_LIB_SCENE_CODECS_H
#define PHASEC_LIB_SCENE_CODECS_H

#include "phasec/Scene/Image.h"

#include <string_view>

namespace phasec::scene {

runtime::Result<Image> decodePng(std::string_view bytes);
runtime::Result<Image> decodeJpeg(std::string_view bytes);
runtime::Result<Image> decodeWebp(std::string_view bytes);
runtime::Result<Image> decodeExr(std::string_view bytes);
runtime::Result<std::string> encodePng(const Image &image);

/// Rounds a value from 0 to 1. NaN becomes 0.
uint8_t toByte(float value);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_CODECS_H
