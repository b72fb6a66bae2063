// Image formats, scaling, compositing and metrics.

#include "Scratch.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Metrics.h"

#include <cmath>
#include <cstdio>
#include <set>

#include <jpeglib.h>
#include <png.h>
#include <webp/encode.h>

using namespace phasec;
using namespace phasec::scene;

namespace {

class ImageTest : public ScratchTest {
protected:
  /// One row of an EXR without compression. A letter names each channel.
  void writeFloats(const std::string &name, const std::string &channels,
                   const std::vector<float> &values) {
    auto raw = [](auto... numbers) {
      return (std::string(reinterpret_cast<char *>(&numbers), sizeof numbers) +
              ...);
    };
    auto attribute = [&](const char *key, const char *type,
                         const std::string &value) {
      return std::string(key) + '\0' + type + '\0' + raw(int(value.size())) +
             value;
    };
    std::string list, line;
    for (char channel : std::set(channels.begin(), channels.end())) {
      list += raw(channel, '\0', 2, 0, 1, 1);
      for (size_t i = channels.find(channel); i < values.size();
           i += channels.size())
        line += raw(values[i]);
    }
    std::string window = raw(0, 0, int(values.size() / channels.size()) - 1, 0);
    std::string head = "v/1\1" + raw(2) +
                       attribute("channels", "chlist", list + '\0') +
                       attribute("compression", "compression", raw('\0')) +
                       attribute("dataWindow", "box2i", window) +
                       attribute("displayWindow", "box2i", window) + '\0';
    write(name, head + raw(head.size() + 8, 0, int(line.size())) + line);
  }

  /// Writes one row of two pixels, and reads it back.
  std::vector<Pixel> throughPng(png_uint_32 format, const void *samples,
                                const void *palette = nullptr) {
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = 2,
                        .height = 1,
                        .format = format,
                        .colormap_entries = 2};
    std::string file = path("two.png");
    EXPECT_TRUE(png_image_write_to_file(&header, file.c_str(), false, samples,
                                        0, palette));
    auto image = readImage(file);
    EXPECT_EQ(image.message(), "");
    return image.ok() ? convert(*image, Sample::Byte).pixels
                      : std::vector<Pixel>();
  }

  /// 64x64, of one colour.
  std::string writeJpeg(Pixel color) {
    jpeg_compress_struct jpeg;
    jpeg_error_mgr errors;
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    unsigned char *bytes = nullptr;
    unsigned long size = 0;
    jpeg_mem_dest(&jpeg, &bytes, &size);
    jpeg.image_width = jpeg.image_height = 64;
    jpeg.input_components = 4;
    jpeg.in_color_space = JCS_EXT_RGBA;
    jpeg_set_defaults(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    std::vector<Pixel> pixels(64, color);
    JSAMPROW row = pixels[0].data();
    for (int y = 0; y < 64; ++y)
      jpeg_write_scanlines(&jpeg, &row, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    std::string file =
        write("flat.jpg", {reinterpret_cast<char *>(bytes), size});
    std::free(bytes);
    return file;
  }
};

Picture flat(float value, int size = 16) {
  Picture picture(size, size);
  std::ranges::fill(picture.pixels, Color{value, value, value});
  return picture;
}

using Pixels = std::vector<Pixel>;

TEST_F(ImageTest, PngKeepsEveryByte) {
  for (uint8_t alpha : {7, 255}) {
    Image image(3, 2);
    for (uint8_t i = 0; i < 6; ++i)
      image.pixels[i] = {i, uint8_t(40 * i), uint8_t(255 - i), alpha};
    ASSERT_EQ(writePng(path("a.png"), image).message(), "");
    auto back = readImage(path("a.png"));
    ASSERT_EQ(back.message(), "");
    EXPECT_EQ(back->width, 3);
    EXPECT_EQ(back->pixels, image.pixels);
  }
}

TEST_F(ImageTest, EveryPngColorTypeBecomesRgba) {
  std::array<uint8_t, 4> bytes = {10, 200, 30, 40};
  EXPECT_EQ(throughPng(PNG_FORMAT_GRAY, bytes.data()),
            (Pixels{{10, 10, 10, 255}, {200, 200, 200, 255}}));
  EXPECT_EQ(throughPng(PNG_FORMAT_GA, bytes.data()),
            (Pixels{{10, 10, 10, 200}, {30, 30, 30, 40}}));
  Pixels palette = {{1, 2, 3, 4}, {5, 6, 7, 255}};
  std::array<uint8_t, 2> indices = {1, 0};
  EXPECT_EQ(
      throughPng(PNG_FORMAT_RGBA_COLORMAP, indices.data(), palette.data()),
      (Pixels{palette[1], palette[0]}));
  // 16 bits, in a file that declares a gamma of 1.
  std::array<uint16_t, 2> words = {0x4040, 0xffff};
  EXPECT_EQ(throughPng(PNG_FORMAT_LINEAR_Y, words.data()),
            (Pixels{{64, 64, 64, 255}, {255, 255, 255, 255}}));
}

TEST_F(ImageTest, ReadsJpeg) {
  auto image = readImage(writeJpeg({200, 100, 50, 255}));
  ASSERT_EQ(image.message(), "");
  EXPECT_EQ(image->height, 64);
  EXPECT_NEAR(image->at(40, 63)[0], 200, 2);
  EXPECT_NEAR(image->at(40, 63)[2], 50, 2);
  EXPECT_EQ(image->at(40, 63)[3], 255);
}

TEST_F(ImageTest, ReadsWebp) {
  Pixels pixels = {{200, 100, 50, 128}, {1, 2, 3, 255}};
  uint8_t *bytes = nullptr;
  size_t size = WebPEncodeLosslessRGBA(pixels[0].data(), 2, 1, 8, &bytes);
  std::string file(bytes, bytes + size);
  WebPFree(bytes);
  EXPECT_EQ(readImage(write("a.webp", file))->pixels, pixels);
  EXPECT_TRUE(contains(
      readImage(write("cut", file.substr(0, size - 9))).message(), "WebP"));
}

TEST_F(ImageTest, ReadsExrAsStraightSrgb) {
  // Half of full scale in sRGB is 0.214 in linear light.
  writeFloats("a.exr", "RGBA", {0.108, 0, 0.5, 0.5, 7, NAN, -1, 1});
  EXPECT_NEAR(readImage(path("a.exr"))->get(1)[0], 2.3184, 1e-3);
  EXPECT_EQ(convert(*readImage(path("a.exr")), Sample::Byte).pixels,
            (Pixels{{128, 0, 255, 128}, {255, 0, 0, 255}}));
  std::string bytes = *runtime::readFile(path("a.exr"));
  for (size_t size = 4; size < bytes.size(); ++size)
    EXPECT_TRUE(contains(
        readImage(write("cut", bytes.substr(0, size))).message(), "EXR"))
        << size;

  writeFloats("a.exr", "Z", {0.108});
  EXPECT_EQ(convert(*readImage(path("a.exr")), Sample::Byte).pixels,
            (Pixels{{92, 92, 92, 255}}));
}

TEST_F(ImageTest, EveryTruncationIsAnError) {
  ASSERT_TRUE(writePng(path("a.png"), Image(9, 9)).ok());
  for (const std::string &file : {path("a.png"), writeJpeg({1, 2, 3, 255})}) {
    std::string bytes = *runtime::readFile(file);
    for (size_t size = 0; size + 2 < bytes.size(); ++size)
      EXPECT_TRUE(contains(
          readImage(write("cut", bytes.substr(0, size))).message(), "/cut: "))
          << size;
  }
}

TEST_F(ImageTest, AnAbsurdSizeIsRefusedBeforeItIsAllocated) {
  std::string bytes = *runtime::readFile(writeJpeg({}));
  bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xf0\x01\xf0\x01");
  EXPECT_TRUE(contains(readImage(write("huge.jpg", bytes)).message(),
                       "61441x61441 is too large"));
}

TEST(Downscale, HiddenColorDoesNotBleed) {
  Image image(3, 2);
  image.pixels = {{255, 0, 0, 255}, {0, 255, 0, 0}, {9, 9, 9, 9},
                  {0, 0, 255, 255}, {0, 255, 0, 0}, {9, 9, 9, 9}};
  EXPECT_EQ(downscale(image, 2).pixels, (Pixels{{128, 0, 128, 128}}));
}

TEST(Matte, UndoesCompositing) {
  Image image(3, 1);
  image.pixels = {{200, 100, 50, 128}, {1, 2, 3, 255}, {0, 0, 0, 0}};
  EXPECT_NEAR(composite(image, {1, 1, 1}).pixels[0][0],
              200 / 255. * 128 / 255 + 127 / 255., 1e-6);
  EXPECT_EQ(matte(composite(image, {}), composite(image, {1, 1, 1})).pixels,
            image.pixels);
}

TEST(Quantize, ClampsAndSurvivesNan) {
  Picture picture(1, 1);
  picture.pixels = {{NAN, 7, 0.5}};
  EXPECT_EQ(quantize(picture).pixels, (Pixels{{0, 255, 128, 255}}));
}

TEST(Metrics, FlatPicturesHaveClosedForms) {
  EXPECT_NEAR(psnr(flat(0.5), flat(0.6)), 20, 1e-4);
  EXPECT_EQ(psnr(flat(2), flat(1)), 100);
  EXPECT_NEAR(psnr(flat(11), flat(1), {}, Range::Unlimited), -20, 1e-6);
  for (int size : {1, 16})
    EXPECT_NEAR(ssim(flat(0.25, size), flat(0.5, size)),
                (0.25 + 1e-4) / (0.3125 + 1e-4), 1e-9);
}

TEST(Metrics, MaskedPixelsDoNotCount) {
  Picture spoiled = flat(0.6, 16);
  spoiled.at(1, 1) = {};
  Mask mask(16, 16);
  std::ranges::fill(mask.pixels, 1);
  mask.at(1, 1) = 0;
  EXPECT_NEAR(psnr(spoiled, flat(0.5, 16), mask), 20, 1e-4);
  EXPECT_NEAR(ssim(spoiled, flat(0.6, 16), mask), 1, 1e-9);
}

TEST(Metrics, SsimSeesStructure) {
  // Under the window, a checkerboard has mean 1/2 and variance 1/4.
  Picture board(20, 20), inverse(20, 20);
  for (int y = 0; y < 20; ++y)
    for (int x = 0; x < 20; ++x)
      ((x + y) % 2 ? board : inverse).at(x, y) = {1, 1, 1};
  EXPECT_NEAR(ssim(board, board), 1, 1e-9);
  EXPECT_NEAR(ssim(board, flat(0.5, 20)), 9e-4 / (0.25 + 9e-4), 1e-6);
  EXPECT_NEAR(ssim(board, inverse), (9e-4 - 0.5) / (0.5 + 9e-4), 1e-6);
}

} // namespace
