// WebP, through libwebp.

#include "Codecs.h"

#include <webp/decode.h>

using namespace phasec::runtime;

namespace phasec::scene {

Result<Image> decodeWebp(std::string_view bytes) {
  const auto *data = reinterpret_cast<const uint8_t *>(bytes.data());
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data, bytes.size(), &features) != VP8_STATUS_OK)
    return error("damaged WebP: its header cannot be read");
  int width = features.width, height = features.height;
  PHASEC_TRY(checkSize(width, height));
  Image image(width, height);
  image.channels = features.has_alpha ? 4 : 3;
  image.isLossy = true;
  if (!WebPDecodeRGBAInto(data, bytes.size(), image.pixels[0].data(),
                          image.pixels.size() * sizeof(Pixel),
                          width * sizeof(Pixel)))
    return error("damaged, truncated or animated WebP");
  return image;
}

} // namespace phasec::scene
