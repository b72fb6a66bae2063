// Images as files hold them, and pictures as kernels draw them.

#ifndef PHASEC_SCENE_IMAGE_H
#define PHASEC_SCENE_IMAGE_H

#include "phasec/Runtime/Status.h"

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace phasec::scene {

/// Red, green and blue: sRGB, where white is 1.
using Color = std::array<float, 3>;
/// Red, green, blue and alpha. The colour is not premultiplied.
using Pixel = std::array<uint8_t, 4>;
/// The same, where white and opaque are 1.
using Rgba = std::array<float, 4>;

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

/// What holds a channel of a pixel. The number is that of its bytes.
enum class Sample : uint8_t { Byte = 1, Word = 2, Float = 4 };

/// Keeps the depth and the range of its file. `pixels` and `at` are for an
/// image of bytes; `get`, `set` and `bytes` serve all.
class Image : public Raster<Pixel> {
public:
  Image() = default;
  Image(int width, int height, Sample sample = Sample::Byte);

  Sample sample() const { return kind; }
  size_t size() const { return size_t(width) * height; }
  Rgba get(size_t index) const;
  /// Clamps and rounds, unless the samples are floats.
  void set(size_t index, Rgba value);
  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;

  /// How many its file had, from 1 for grey to 4 for colour and alpha.
  int channels = 4;
  /// Whether its file was compressed in a way that changes values.
  bool isLossy = false;

private:
  Sample kind = Sample::Byte;
  std::vector<std::array<uint16_t, 4>> words;
  std::vector<Rgba> floats;
};

using Picture = Raster<Color>;
/// Zero where a pixel is to be ignored.
using Mask = Raster<uint8_t>;

/// Refuses a size that is empty, or too large to be meant.
runtime::Status checkSize(int64_t width, int64_t height);

/// What a file is by its first bytes or else its name, such as "an STL mesh".
/// It is empty if that is unknown, and for a safetensors file.
std::string_view identifyFile(const std::string &path);

/// A PNG, JPEG, WebP, TIFF or EXR, with the numbers that it stores. Gamma,
/// colour profiles and EXIF orientation are ignored.
runtime::Result<Image> readStoredImage(const std::string &path);

/// The same, as colours. Floats are linear in a file, and premultiplied unless
/// said to be straight. They become sRGB, whose curve goes on above 1. NaN
/// becomes 0.
runtime::Result<Image> readImage(const std::string &path,
                                 bool floatsAreStraight = false);

/// Writes atomically, and leaves alpha out if the image is opaque. A PNG has 8
/// bits a channel, and an EXR linear, premultiplied floats.
runtime::Status writePng(const std::string &path, const Image &image);
runtime::Status writeExr(const std::string &path, const Image &image);

/// The same pixels in other samples.
Image convert(Image image, Sample sample);

/// Averages squares of premultiplied pixels. Rows and columns that do not fill
/// a square are dropped.
Image downscale(const Image &image, int factor);

Picture composite(const Image &image, Color background);

/// Rounds to an opaque image. NaN becomes black.
Image quantize(const Picture &picture, Sample sample = Sample::Byte);

/// Recovers colour and alpha from one view drawn on black and on white.
Image matte(const Picture &onBlack, const Picture &onWhite,
            Sample sample = Sample::Byte);

} // namespace phasec::scene

#endif // PHASEC_SCENE_IMAGE_H
