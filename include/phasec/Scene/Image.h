// Images as files hold them, and pictures as kernels draw them.

#ifndef PHASEC_SCENE_IMAGE_H
#define PHASEC_SCENE_IMAGE_H

#include "phasec/Runtime/Status.h"

#include <array>
#include <cstdint>
#include <vector>

namespace phasec::scene {

/// Red, green and blue: sRGB, from 0 to 1.
using Color = std::array<float, 3>;
/// Red, green, blue and alpha. The colour is not premultiplied.
using Pixel = std::array<uint8_t, 4>;

/// Pixels, row by row from the top.
template <typename T>
struct Raster {
  Raster() = default;
  Raster(int width, int height)
      : width(width), height(height), pixels(size_t(width) * height) {}

  T &at(int x, int y) { return pixels[size_t(y) * width + x]; }
  const T &at(int x, int y) const { return pixels[size_t(y) * width + x]; }

  int width = 0, height = 0;
  std::vector<T> pixels;
};

using Image = Raster<Pixel>;
using Picture = Raster<Color>;
/// Zero where a pixel is to be ignored.
using Mask = Raster<uint8_t>;

/// Refuses a size that is empty, or too large to be meant.
runtime::Status checkSize(int64_t width, int64_t height);

/// A PNG of any colour type and depth, a JPEG, a WebP or an EXR. An EXR's
/// linear values are clamped and encoded as sRGB. The others are taken as they
/// are stored: gamma, colour profiles and EXIF orientation are ignored.
runtime::Result<Image> readImage(const std::string &path);

/// Writes atomically, and leaves alpha out if the image is opaque.
runtime::Status writePng(const std::string &path, const Image &image);

/// Averages squares of premultiplied pixels. Rows and columns that do not fill
/// a square are dropped.
Image downscale(const Image &image, int factor);

Picture composite(const Image &image, Color background);

/// Rounds to an opaque image. NaN becomes black.
Image quantize(const Picture &picture);

/// Recovers colour and alpha from one view drawn on black and on white.
Image matte(const Picture &onBlack, const Picture &onWhite);

} // namespace phasec::scene

#endif // PHASEC_SCENE_IMAGE_H
