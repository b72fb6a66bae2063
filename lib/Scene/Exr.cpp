// OpenEXR, through tinyexr. Debian has no archive of it, so its header supplies
// the code.

#include "Codecs.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>

// It asserts on damaged files, which it otherwise reports.
#define NDEBUG
#define TINYEXR_IMPLEMENTATION
#include <tinyexr.h>

using namespace phasec::runtime;

namespace phasec::scene {

static Status damaged(const char *message) {
  Status status = error("damaged or unsupported EXR: ",
                        message ? message : "it cannot be read");
  FreeEXRErrorMessage(message);
  return status;
}

static Status checkHeader(const uint8_t *data, size_t size) {
  EXRVersion version;
  if (ParseEXRVersionFromMemory(&version, data, size) != TINYEXR_SUCCESS)
    return damaged(nullptr);
  EXRHeader header;
  InitEXRHeader(&header);
  const char *message = nullptr;
  int code = ParseEXRHeaderFromMemory(&header, &version, data, size, &message);
  EXRBox2i box = header.data_window;
  FreeEXRHeader(&header);
  if (code != TINYEXR_SUCCESS)
    return damaged(message);
  return checkSize(int64_t(box.max_x) - box.min_x + 1,
                   int64_t(box.max_y) - box.min_y + 1);
}

static float toSrgb(float linear) {
  return linear < 0.0031308f ? 12.92f * linear
                             : 1.055f * std::pow(linear, 1 / 2.4f) - 0.055f;
}

Result<Image> decodeExr(std::string_view bytes) {
  const auto *data = reinterpret_cast<const uint8_t *>(bytes.data());
  PHASEC_TRY(checkHeader(data, bytes.size()));
  float *values = nullptr;
  int width, height;
  const char *message = nullptr;
  if (LoadEXRFromMemory(&values, &width, &height, data, bytes.size(),
                        &message) != TINYEXR_SUCCESS)
    return damaged(message);
  std::unique_ptr<float, decltype(&std::free)> owner(values, std::free);

  // tinyexr copies a grey image's one channel to all four, alpha too.
  Image image(width, height);
  std::span pixels(reinterpret_cast<const std::array<float, 4> *>(values),
                   image.pixels.size());
  bool grey = std::ranges::all_of(pixels, [](std::array<float, 4> pixel) {
    return std::ranges::count(pixel, pixel[0]) == 4;
  });
  // The file's colour is linear and premultiplied.
  for (size_t i = 0; i < pixels.size(); ++i) {
    float alpha = grey ? 1 : std::min(pixels[i][3], 1.f);
    for (int c = 0; c < 3 && alpha > 0; ++c)
      image.pixels[i][c] = toByte(toSrgb(pixels[i][c] / alpha));
    image.pixels[i][3] = toByte(alpha);
  }
  return image;
}

} // namespace phasec::scene
