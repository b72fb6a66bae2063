// PNG, through libpng.

#include "Codecs.h"

#include <algorithm>
#include <cstring>

#include <png.h>
#include <zlib.h>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// libpng's simplified reader converts gamma, and data sets mean the stored
/// values, so this is the classic one. That reports errors by `longjmp`: all
/// that needs destroying is a member.
class PngDecoder {
public:
  explicit PngDecoder(std::string_view bytes) : rest(bytes) {}
  PngDecoder(const PngDecoder &) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  Result<Image> decode() {
    if (!info)
      return error("out of memory");
    if (setjmp(png_jmpbuf(png)))
      return error("damaged PNG: ", problem);
    png_set_read_fn(png, this, read);
    png_read_info(png, info);
    png_uint_32 width = png_get_image_width(png, info);
    png_uint_32 height = png_get_image_height(png, info);
    PHASEC_TRY(checkSize(width, height));

    int channels = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE
                       ? 3
                       : png_get_channels(png, info);
    png_set_expand(png);
    png_set_swap(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    image =
        Image(width, height,
              png_get_bit_depth(png, info) == 16 ? Sample::Word : Sample::Byte);
    image.channels = channels;
    auto *rows = reinterpret_cast<png_bytep>(image.bytes().data());
    for (int pass = 0; pass < passes; ++pass)
      for (int y = 0; y < image.height; ++y)
        png_read_row(png, rows + y * png_get_rowbytes(png, info), nullptr);
    png_read_end(png, nullptr);
    return std::move(image);
  }

private:
  static void read(png_structp png, png_bytep to, size_t size) {
    std::string_view &rest =
        static_cast<PngDecoder *>(png_get_io_ptr(png))->rest;
    if (size > rest.size())
      png_error(png, "the file ends too soon");
    std::memcpy(to, rest.data(), size);
    rest.remove_prefix(size);
  }
  static void fail(png_structp png, png_const_charp message) {
    static_cast<PngDecoder *>(png_get_error_ptr(png))->problem = message;
    png_longjmp(png, 1);
  }
  static void ignore(png_structp, png_const_charp) {}

  std::string_view rest;
  std::string problem;
  Image image;
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore);
  png_infop info = png_create_info_struct(png);
};

} // namespace

Result<Image> decodePng(std::string_view bytes) {
  return PngDecoder(bytes).decode();
}

/// libpng's simplified writer cannot add text.
static std::string signatureChunk() {
  using namespace std::literals;
  std::string body = "tEXtComment\0Drawn by phasec"s;
  auto word = [](png_uint_32 value) {
    std::string bytes(4, '\0');
    png_save_uint_32(reinterpret_cast<png_bytep>(bytes.data()), value);
    return bytes;
  };
  return word(body.size() - 4) + body +
         word(crc32(0, reinterpret_cast<const Bytef *>(body.data()),
                    body.size()));
}

Result<std::string> encodePng(const Image &image) {
  bool opaque = std::ranges::all_of(
      image.pixels, [](Pixel pixel) { return pixel[3] == 255; });
  std::vector<uint8_t> samples;
  samples.reserve(4 * image.pixels.size());
  for (const Pixel &pixel : image.pixels)
    samples.insert(samples.end(), pixel.begin(), pixel.end() - opaque);

  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = image.width;
  header.height = image.height;
  header.format = opaque ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (!png_image_write_to_memory(&header, bytes.data(), &size, false,
                                 samples.data(), 0, nullptr))
    return error(header.message);
  bytes.resize(size);
  constexpr size_t afterHeader = 33;
  return bytes.insert(afterHeader, signatureChunk());
}

} // namespace phasec::scene
