// WebP, through libwebp.

#include "Codecs.h"

#include <webp/decode.h>

using namespace phasec::runtime;

namespace phasec::scene {

Result<Image> decodeWebp(std::string_view bytes) {
  const auto *data = reinterpret_cast<const uint8_t *>(bytes.data());
  int width, height;
  if (!WebPGetInfo(data, bytes.size(), &width, &height))
    return error("damaged WebP: its header cannot be read");
  PHASEC_TRY(checkSize(width, height));
  Image image(width, height);
  if (!WebPDecodeRGBAInto(data, bytes.size(), image.pixels[0].data(),
                          image.pixels.size() * sizeof(Pixel),
                          width * sizeof(Pixel)))
    return error("damaged, truncated or animated WebP");
  return image;
}

} // namespace phasec::scene
