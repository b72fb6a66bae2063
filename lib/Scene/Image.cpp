// Reading, writing, scaling and compositing images.

#include "phasec/Scene/Image.h"

#include "Codecs.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <cmath>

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

static Result<Image> decode(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG"))
    return decodePng(bytes);
  if (bytes.starts_with("\xff\xd8"))
    return decodeJpeg(bytes);
  if (bytes.starts_with("RIFF"))
    return decodeWebp(bytes);
  if (bytes.starts_with("v/1\x01"))
    return decodeExr(bytes);
  return error(bytes.empty() ? "the file is empty"
                             : "not a PNG, JPEG, WebP or EXR image");
}

Result<Image> readImage(const std::string &path) {
  Result<std::string> bytes = readFile(path);
  PHASEC_TRY(bytes.status());
  Result<Image> image = decode(*bytes);
  if (!image.ok())
    return error(path, ": ", image.message());
  return image;
}

Status writePng(const std::string &path, const Image &image) {
  Result<std::string> bytes = encodePng(image);
  if (!bytes.ok())
    return error(path, ": ", bytes.message());
  return writeFile(path, *bytes);
}

Image downscale(const Image &image, int factor) {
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
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    Pixel pixel = image.pixels[i];
    float alpha = pixel[3] / 255.f;
    for (int c = 0; c < 3; ++c)
      picture.pixels[i][c] = std::lerp(background[c], pixel[c] / 255.f, alpha);
  }
  return picture;
}

uint8_t toByte(float value) {
  return value > 0 ? std::lround(std::min(value, 1.f) * 255) : 0;
}

Image quantize(const Picture &picture) {
  Image image(picture.width, picture.height);
  std::ranges::transform(picture.pixels, image.pixels.begin(), [](Color color) {
    return Pixel{toByte(color[0]), toByte(color[1]), toByte(color[2]), 255};
  });
  return image;
}

Image matte(const Picture &onBlack, const Picture &onWhite) {
  Image image(onBlack.width, onBlack.height);
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    Color black = onBlack.pixels[i], white = onWhite.pixels[i];
    float alpha = 1;
    for (int c = 0; c < 3; ++c)
      alpha -= (white[c] - black[c]) / 3;
    if (toByte(alpha))
      image.pixels[i] = {toByte(black[0] / alpha), toByte(black[1] / alpha),
                         toByte(black[2] / alpha), toByte(alpha)};
  }
  return image;
}

} // namespace phasec::scene
