// JPEG, through libjpeg-turbo.

#include "Codecs.h"

#include <csetjmp>
#include <cstdio>

#include <jpeglib.h>

// Its codes depend on the configuration that jpeglib.h includes.
#include <jerror.h>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// libjpeg reports errors by `longjmp`: all that needs destroying is a member.
class JpegDecoder {
public:
  JpegDecoder() {
    jpeg.err = jpeg_std_error(&errors);
    jpeg.client_data = this;
    errors.error_exit = fail;
    errors.emit_message = warn;
  }
  JpegDecoder(const JpegDecoder &) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg); }

  Result<Image> decode(std::string_view bytes) {
    if (setjmp(escape))
      return error("damaged or unsupported JPEG: ", problem.data());
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, reinterpret_cast<const uint8_t *>(bytes.data()),
                 bytes.size());
    jpeg_read_header(&jpeg, TRUE);
    PHASEC_TRY(checkSize(jpeg.image_width, jpeg.image_height));

    jpeg.out_color_space = jpeg.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_start_decompress(&jpeg);
    image = Image(jpeg.output_width, jpeg.output_height);
    image.channels = jpeg.num_components == 1 ? 1 : 3;
    image.isLossy = true;
    for (int y = 0; y < image.height; ++y) {
      JSAMPROW row = image.at(0, y).data();
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
    if (jpeg.out_color_space == JCS_CMYK)
      mixInks();
    return std::move(image);
  }

private:
  /// Adobe's programs, whose marker says so, store the light that each ink
  /// leaves.
  void mixInks() {
    for (Pixel &pixel : image.pixels) {
      if (!jpeg.saw_Adobe_marker)
        for (uint8_t &ink : pixel)
          ink = 255 - ink;
      for (int c = 0; c < 3; ++c)
        pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
      pixel[3] = 255;
    }
  }

  static void fail(j_common_ptr jpeg) {
    auto *decoder = static_cast<JpegDecoder *>(jpeg->client_data);
    jpeg->err->format_message(jpeg, decoder->problem.data());
    std::longjmp(decoder->escape, 1);
  }
  /// libjpeg only warns of data that it lost, and paints it grey.
  static void warn(j_common_ptr jpeg, int) {
    switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      fail(jpeg);
      break;
    default:
      break;
    }
  }

  jpeg_decompress_struct jpeg = {};
  jpeg_error_mgr errors = {};
  std::jmp_buf escape;
  std::array<char, JMSG_LENGTH_MAX> problem = {};
  Image image;
};

} // namespace

Result<Image> decodeJpeg(std::string_view bytes) {
  return JpegDecoder().decode(bytes);
}

} // namespace phasec::scene
