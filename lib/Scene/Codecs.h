// The image formats. Their messages give the cause, and callers add the path.

#ifndef PHASEC_LIB_SCENE_CODECS_H
#define PHASEC_LIB_SCENE_CODECS_H

#include "phasec/Scene/Image.h"

#include <string_view>

namespace phasec::scene {

runtime::Result<Image> decodePng(std::string_view bytes);
runtime::Result<Image> decodeJpeg(std::string_view bytes);
runtime::Result<Image> decodeWebp(std::string_view bytes);
runtime::Result<Image> decodeTiff(std::string_view bytes);
runtime::Result<Image> decodeExr(std::string_view bytes);
runtime::Result<std::string> encodePng(const Image &image);
runtime::Result<std::string> encodeExr(const Image &image);

/// Tells from a file's first bytes alone. This message names the path.
runtime::Status checkIsImage(const std::string &path);

/// From sRGB.
float toLinear(float srgb);

/// What a file is by its first bytes, such as "an STL mesh"; empty if unknown.
std::string_view identify(std::string_view bytes);
/// The same for formats whose first bytes tell nothing, or less than the name.
std::string_view identifyByName(const std::string &path);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_CODECS_H
