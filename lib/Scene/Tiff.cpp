// TIFF, through libtiff.

#include "Codecs.h"
#include "phasec/Runtime/Array.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include <tiffio.h>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// Reads the first image, but for thumbnails, of a file in memory.
class TiffDecoder {
public:
  explicit TiffDecoder(std::string_view bytes) : file(bytes) {}

  Result<Image> decode() {
    open();
    if (!tiff)
      return damaged();
    if (isRaw())
      return error(
          "it is a camera's raw file; develop it to TIFF or JPEG first");
    while (isThumbnail() && !TIFFLastDirectory(tiff.get()))
      if (!TIFFReadDirectory(tiff.get()))
        return damaged();
    if (isThumbnail() && !TIFFSetDirectory(tiff.get(), 0))
      return damaged();
    Result<Image> image = readDirectory();
    auto compression = field<uint16_t>(TIFFTAG_COMPRESSION);
    if (image.ok())
      image->isLossy =
          compression == COMPRESSION_JPEG || compression == COMPRESSION_WEBP;
    return image;
  }

private:
  bool isThumbnail() {
    return field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE;
  }

  /// Nikon's and Sony's have a thumbnail, and the sensor's values below it.
  bool isRaw() {
    uint8_t *version = nullptr;
    uint16_t children = 0;
    uint64_t *places = nullptr;
    return TIFFGetField(tiff.get(), TIFFTAG_DNGVERSION, &version) ||
           field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_CFA ||
           file.substr(8, 2) == "CR" ||
           (isThumbnail() &&
            TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &children, &places));
  }

  Result<Image> readDirectory() {
    auto width = field<uint32_t>(TIFFTAG_IMAGEWIDTH),
         height = field<uint32_t>(TIFFTAG_IMAGELENGTH);
    PHASEC_TRY(checkSize(width, height));
    auto colors = field<uint16_t>(TIFFTAG_PHOTOMETRIC);
    // libtiff would convert it, but not to sRGB.
    if (colors == PHOTOMETRIC_CIELAB)
      return error("its colours are Lab; convert it to RGB first");
    // Poses are for the pixels as they are stored.
    TIFFSetField(tiff.get(), TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    bits = field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    format = field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    channels = field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    colorChannels = colors == PHOTOMETRIC_RGB ? 3 : 1;
    bool plain =
        (colors == PHOTOMETRIC_RGB || colors == PHOTOMETRIC_MINISBLACK) &&
        channels >= colorChannels;
    if (colors == PHOTOMETRIC_MINISWHITE && format == SAMPLEFORMAT_UINT &&
        bits == 16 && channels == 1)
      return negative(readSamples(Image(width, height, Sample::Word)));
    if (plain && format == SAMPLEFORMAT_IEEEFP &&
        (bits == 16 || bits == 32 || bits == 64))
      return readSamples(Image(width, height, Sample::Float));
    if (plain && format == SAMPLEFORMAT_UINT && (bits == 8 || bits == 16))
      return readSamples(
          Image(width, height, bits == 8 ? Sample::Byte : Sample::Word));
    if (bits > 8 || format != SAMPLEFORMAT_UINT)
      return error("it is a TIFF of ", bits, "-bit ",
                   format == SAMPLEFORMAT_INT        ? "signed integers"
                   : colors == PHOTOMETRIC_SEPARATED ? "inks"
                                                     : "samples",
                   "; convert it to grey or RGB, in unsigned integers of 8 or "
                   "16 bits or in floats");
    // Palettes, inks, luma and chroma, and single bits.
    Image image(width, height);
    if (!TIFFReadRGBAImageOriented(
            tiff.get(), width, height,
            reinterpret_cast<uint32_t *>(image.pixels.data()),
            ORIENTATION_TOPLEFT, 1) ||
        !problem.empty())
      return damaged();
    divideByAlpha(image);
    image.channels = channels == 1 && colors != PHOTOMETRIC_PALETTE ? 1 : 3;
    return image;
  }

  static TiffDecoder &of(void *handle) {
    return *static_cast<TiffDecoder *>(handle);
  }

  void open() {
    std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), mostBlockBytes);
    TIFFOpenOptionsSetErrorHandlerExtR(
        options.get(),
        [](TIFF *, void *self, const char *, const char *form, va_list values) {
          std::array<char, 200> text;
          std::vsnprintf(text.data(), text.size(), form, values);
          if (of(self).problem.empty())
            of(self).problem = text.data();
          return 1;
        },
        this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(),
        [](TIFF *, void *, const char *, const char *, va_list) { return 1; },
        nullptr);
    auto read = [](thandle_t self, void *to, tmsize_t size) -> tmsize_t {
      TiffDecoder &from = of(self);
      tmsize_t given = from.file.copy(static_cast<char *>(to), size,
                                      std::min(from.place, from.file.size()));
      from.place += given;
      from.endsEarly |= given < size;
      return given;
    };
    auto seek = [](thandle_t self, toff_t offset, int whence) -> toff_t {
      TiffDecoder &in = of(self);
      size_t end = whence == SEEK_END ? in.file.size() : 0;
      return in.place = offset + (whence == SEEK_CUR ? in.place : end);
    };
    tiff.reset(TIFFClientOpenExt(
        "image", "rm", this, read,
        [](thandle_t, void *, tmsize_t) -> tmsize_t { return 0; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return of(self).file.size(); }, nullptr,
        nullptr, options.get()));
    // A tag that cannot be read spoils no pixel.
    if (tiff) {
      problem.clear();
      endsEarly = false;
    }
  }

  template <typename T>
  T field(uint32_t tag) {
    T value = 0;
    TIFFGetFieldDefaulted(tiff.get(), tag, &value);
    return value;
  }

  Status damaged() const {
    if (endsEarly)
      return error("damaged TIFF: the file ends too soon");
    return error("damaged or unsupported TIFF: ",
                 problem.empty() ? "it cannot be read" : problem);
  }

  static void divideByAlpha(Image &image) {
    for (size_t i = 0; i < image.size(); ++i)
      if (auto [r, g, b, a] = image.get(i); a > 0 && a < 1)
        image.set(i, {r / a, g / a, b / a, a});
  }

  static Result<Image> negative(Result<Image> image) {
    for (size_t i = 0; image.ok() && i < image->size(); ++i) {
      auto [r, g, b, a] = image->get(i);
      image->set(i, {1 - r, 1 - g, 1 - b, a});
    }
    return image;
  }

  static void multiplyByAlpha(Image &image) {
    for (size_t i = 0; i < image.size(); ++i) {
      auto [r, g, b, a] = image.get(i);
      image.set(i, {r * a, g * a, b * a, a});
    }
  }

  /// A strip or a tile, in the image's own samples.
  Result<Array> readBlock(uint32_t x, uint32_t y, uint16_t plane,
                          tmsize_t size) {
    TIFF *in = tiff.get();
    Array block = {bits == 16 ? DataType::F16 : DataType::F64,
                   {size / (bits / 8)},
                   std::vector<std::byte>(size)};
    if ((TIFFIsTiled(in)
             ? TIFFReadEncodedTile(in, TIFFComputeTile(in, x, y, 0, plane),
                                   block.bytes.data(), size)
             : TIFFReadEncodedStrip(in, TIFFComputeStrip(in, y, plane),
                                    block.bytes.data(), size)) != size)
      return damaged();
    if (format == SAMPLEFORMAT_IEEEFP && bits != 32)
      return runtime::convert(block, DataType::F32);
    return block;
  }

  /// Copies a block's rectangle, which has `step` channels from `plane` on.
  void copyBlock(const Array &block, std::array<size_t, 4> rectangle,
                 size_t pitch, int plane, int step, Image &image) const {
    auto [left, top, width, height] = rectangle;
    auto size = size_t(image.sample());
    std::byte *pixels = image.bytes().data();
    for (int to = 0; to < 3 + hasAlpha; ++to) {
      int from = (to == 3 ? colorChannels : to % colorChannels) - plane;
      for (size_t y = 0; y < height && from >= 0 && from < step; ++y)
        for (size_t x = 0; x < width; ++x)
          std::memcpy(
              pixels + (((top + y) * image.width + left + x) * 4 + to) * size,
              &block.bytes[((y * pitch + x) * step + from) * size], size);
    }
  }

  Result<Image> readSamples(Image image) {
    uint16_t extras = 0, *meanings = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    hasAlpha = channels > colorChannels &&
               (!extras || meanings[0] != EXTRASAMPLE_UNSPECIFIED);
    image.channels = colorChannels + hasAlpha;
    for (size_t i = 0; i < image.size() && !hasAlpha; ++i)
      image.set(i, {0, 0, 0, 1});

    bool tiled = TIFFIsTiled(tiff.get());
    size_t width = image.width, height = image.height;
    size_t across = tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : width;
    size_t down =
        field<uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    int step = field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                   ? 1
                   : channels;
    if (!across || !down ||
        1.0 * across * std::min(down, height) * step * bits / 8 >
            mostBlockBytes)
      return error("damaged TIFF: its strips or tiles are ", across, "x", down);
    for (int plane = 0; plane < colorChannels + hasAlpha; plane += step)
      for (size_t y = 0; y < height; y += down)
        for (size_t x = 0; x < width; x += across) {
          size_t rows = std::min(down, height - y);
          Result<Array> block =
              readBlock(x, y, plane, across * rows * step * bits / 8);
          PHASEC_TRY(block.status());
          copyBlock(*block, {x, y, std::min(across, width - x), rows}, across,
                    plane, step, image);
        }
    // Stored floats are premultiplied, as an EXR's are, and integers are not.
    bool premultiplied =
        hasAlpha && extras && meanings[0] == EXTRASAMPLE_ASSOCALPHA;
    if (premultiplied != (image.sample() == Sample::Float))
      (premultiplied ? divideByAlpha : multiplyByAlpha)(image);
    return image;
  }

  static constexpr tmsize_t mostBlockBytes = tmsize_t(1) << 32;

  std::string_view file;
  size_t place = 0;
  std::string problem;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff{nullptr, TIFFClose};
  int bits = 0, format = 0, channels = 0, colorChannels = 0;
  bool hasAlpha = false, endsEarly = false;
};

} // namespace

Result<Image> decodeTiff(std::string_view bytes) {
  return TiffDecoder(bytes).decode();
}

} // namespace phasec::scene
