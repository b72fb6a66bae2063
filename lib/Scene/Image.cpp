// Storing, scaling and compositing images.

#include "phasec/Scene/Image.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

using namespace phasec::runtime;

namespace phasec::scene {

Status checkSize(int64_t width, int64_t height) {
  constexpr int64_t maxSide = 1 << 16, maxPixels = 1 << 28;
  if (width < 1 || height < 1)
    return error("a size of ", width, "x", height, " has no pixels");
  if (width > maxSide || height > maxSide || width * height > maxPixels)
    return error("a size of ", width, "x", height, " is too large: at most ",
                 maxSide, " pixels a side and ", maxPixels, " in all");
  return {};
}

Image::Image(int columns, int rows, Sample sample) : kind(sample) {
  width = columns;
  height = rows;
  pixels.resize(kind == Sample::Byte ? size() : 0);
  words.resize(kind == Sample::Word ? size() : 0);
  floats.resize(kind == Sample::Float ? size() : 0);
}

template <typename T>
static Rgba toFractions(std::array<T, 4> pixel) {
  constexpr float white = std::numeric_limits<T>::max();
  return {pixel[0] / white, pixel[1] / white, pixel[2] / white,
          pixel[3] / white};
}

/// NaN becomes 0.
template <typename T>
static void roundInto(std::array<T, 4> &pixel, Rgba value) {
  constexpr float white = std::numeric_limits<T>::max();
  for (int c = 0; c < 4; ++c)
    pixel[c] = value[c] > 0 ? std::lround(std::min(value[c], 1.f) * white) : 0;
}

Rgba Image::get(size_t index) const {
  if (kind == Sample::Float)
    return floats[index];
  return kind == Sample::Byte ? toFractions(pixels[index])
                              : toFractions(words[index]);
}

void Image::set(size_t index, Rgba value) {
  if (kind == Sample::Byte)
    roundInto(pixels[index], value);
  else if (kind == Sample::Word)
    roundInto(words[index], value);
  else
    floats[index] = value;
}

std::span<const std::byte> Image::bytes() const {
  if (kind == Sample::Float)
    return std::as_bytes(std::span(floats));
  return kind == Sample::Byte ? std::as_bytes(std::span(pixels))
                              : std::as_bytes(std::span(words));
}

std::span<std::byte> Image::bytes() {
  std::span<const std::byte> all = std::as_const(*this).bytes();
  return {const_cast<std::byte *>(all.data()), all.size()};
}

Image convert(Image image, Sample sample) {
  if (image.sample() == sample)
    return image;
  Image converted(image.width, image.height, sample);
  for (size_t i = 0; i < image.size(); ++i)
    converted.set(i, image.get(i));
  return converted;
}

static Image downscaleDeep(const Image &image, int factor) {
  Image small(image.width / factor, image.height / factor, image.sample());
  for (size_t at = 0; at < small.size(); ++at) {
    size_t corner =
        (at / small.width * image.width + at % small.width) * factor;
    std::array<double, 4> sum = {};
    for (size_t j = 0; j < size_t(factor); ++j)
      for (size_t i = 0; i < size_t(factor); ++i) {
        Rgba pixel = image.get(corner + j * image.width + i);
        for (int c = 0; c < 4; ++c)
          sum[c] += c < 3 ? pixel[c] * pixel[3] : pixel[3];
      }
    if (sum[3] > 0)
      small.set(at, {float(sum[0] / sum[3]), float(sum[1] / sum[3]),
                     float(sum[2] / sum[3]), float(sum[3] / factor / factor)});
  }
  return small;
}

Image downscale(const Image &image, int factor) {
  if (image.sample() != Sample::Byte)
    return downscaleDeep(image, factor);
  Image small(image.width / factor, image.height / factor);
  uint64_t area = uint64_t(factor) * factor;
  for (int y = 0; y < small.height; ++y) {
    for (int x = 0; x < small.width; ++x) {
      std::array<uint64_t, 3> color = {};
      uint64_t alpha = 0;
      for (int j = 0; j < factor; ++j) {
        for (int i = 0; i < factor; ++i) {
          Pixel pixel = image.at(x * factor + i, y * factor + j);
          for (int c = 0; c < 3; ++c)
            color[c] += pixel[c] * pixel[3];
          alpha += pixel[3];
        }
      }
      Pixel &mean = small.at(x, y);
      for (int c = 0; c < 3 && alpha; ++c)
        mean[c] = (color[c] + alpha / 2) / alpha;
      mean[3] = (alpha + area / 2) / area;
    }
  }
  return small;
}

Picture composite(const Image &image, Color background) {
  Picture picture(image.width, image.height);
  for (size_t i = 0; i < image.size(); ++i) {
    Rgba pixel = image.get(i);
    for (int c = 0; c < 3; ++c)
      picture.pixels[i][c] = std::lerp(background[c], pixel[c], pixel[3]);
  }
  return picture;
}

Image quantize(const Picture &picture, Sample sample) {
  Image image(picture.width, picture.height, sample);
  for (size_t i = 0; i < image.size(); ++i) {
    auto [red, green, blue] = picture.pixels[i];
    image.set(i, {red, green, blue, 1});
  }
  return image;
}

Image matte(const Picture &onBlack, const Picture &onWhite, Sample sample) {
  float faintest = sample == Sample::Byte ? 0.5f / 255 : 1e-5f;
  Image image(onBlack.width, onBlack.height, sample);
  for (size_t i = 0; i < image.size(); ++i) {
    Color black = onBlack.pixels[i], white = onWhite.pixels[i];
    float alpha = 1;
    for (int c = 0; c < 3; ++c)
      alpha -= (white[c] - black[c]) / 3;
    if (alpha >= faintest)
      image.set(i,
                {black[0] / alpha, black[1] / alpha, black[2] / alpha, alpha});
  }
  return image;
}

} // namespace phasec::scene
