// OpenEXR, through tinyexr. Debian has no archive of it, so its header supplies
// the code.

#include "Codecs.h"
#include "Cursor.h"
#include "ExrLayout.h"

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

namespace {

struct ExrFile {
  ExrFile() {
    InitEXRHeader(&header);
    InitEXRImage(&image);
  }
  ExrFile(const ExrFile &) = delete;
  ~ExrFile() {
    FreeEXRImage(&image);
    FreeEXRHeader(&header);
  }

  EXRHeader header;
  EXRImage image;
};

} // namespace

/// What tinyexr would lack to read a picture, or nothing.
static std::string missingFeature(const ExrPicture &picture) {
  constexpr std::array names = {"PXR24", "B44",   "B44A", "DWAA",
                                "DWAB",  "HTJ2K", "HTJ2K"};
  if (size_t number = picture.compression - (TINYEXR_COMPRESSIONTYPE_PIZ + 1);
      number < names.size())
    return names[number] + std::string(" compression");
  return picture.isSubsampled ? "subsampled channels" : "";
}

/// Copies a scanline image or a tile, whose rows are `pitch` apart, to its
/// place.
static void copyChannels(const ExrFile &file, ExrChannels channels,
                         unsigned char *const *planes,
                         std::array<int64_t, 4> rectangle, int64_t pitch,
                         Image &image) {
  auto [left, top, width, height] = rectangle;
  for (int64_t y = std::max<int64_t>(-top, 0);
       y < std::min(height, image.height - top); ++y)
    for (int64_t x = std::max<int64_t>(-left, 0);
         x < std::min(width, image.width - left); ++x) {
      Rgba pixel = {0, 0, 0, 1};
      for (int c = 0; c < 4 && channels[c] >= 0; ++c) {
        const void *plane = planes[channels[c]];
        pixel[c] =
            file.header.requested_pixel_types[channels[c]] ==
                    TINYEXR_PIXELTYPE_UINT
                ? float(static_cast<const uint32_t *>(plane)[y * pitch + x])
                : static_cast<const float *>(plane)[y * pitch + x];
      }
      image.set((top + y) * image.width + left + x, pixel);
    }
}

static Status parseHeader(std::span<const uint8_t> data, EXRHeader &header) {
  EXRVersion version;
  if (ParseEXRVersionFromMemory(&version, data.data(), data.size()) !=
      TINYEXR_SUCCESS)
    return damaged(nullptr);
  // tinyexr insists on this attribute, and ffmpeg leaves it out.
  using namespace std::literals;
  constexpr std::string_view aspect =
      "pixelAspectRatio\0float\0\4\0\0\0\0\0\x80\x3f"sv;
  std::vector<uint8_t> completed(data.begin(), data.end());
  completed.insert(completed.begin() + tinyexr::kEXRVersionSize, aspect.begin(),
                   aspect.end());
  const char *message = nullptr;
  if (ParseEXRHeaderFromMemory(&header, &version, completed.data(),
                               completed.size(), &message) != TINYEXR_SUCCESS)
    return damaged(message);
  header.header_len -= aspect.size();
  for (EXRBox2i box : {header.data_window, header.display_window})
    PHASEC_TRY(checkSize(int64_t(box.max_x) - box.min_x + 1,
                         int64_t(box.max_y) - box.min_y + 1));
  for (int i = 0; i < header.num_channels; ++i)
    if (header.pixel_types[i] == TINYEXR_PIXELTYPE_HALF)
      header.requested_pixel_types[i] = TINYEXR_PIXELTYPE_FLOAT;
  // This is only the order of the lines in the file, but tinyexr would turn the
  // picture over.
  header.line_order = 0;
  return {};
}

/// tinyexr allocates whatever the header claims. None of its compressions
/// shrinks a sample's two bytes to under a thousandth of one.
static bool isPlausible(const EXRHeader &header, size_t fileSize) {
  auto padded = [&](int low, int high, int tile) {
    double side = double(high) - low + 1;
    return header.tiled ? std::ceil(side / tile) * tile : side;
  };
  EXRBox2i box = header.data_window;
  return (!header.tiled ||
          (header.tile_size_x > 0 && header.tile_size_y > 0)) &&
         header.num_channels *
                 padded(box.min_x, box.max_x, header.tile_size_x) *
                 padded(box.min_y, box.max_y, header.tile_size_y) <
             1000.0 * fileSize + (1 << 22);
}

/// tinyexr also trusts the place that each chunk claims. The full-size
/// picture's chunks are listed first, row by row, and it is told of no others.
static Status checkChunks(std::string_view bytes, EXRHeader &header) {
  EXRBox2i box = header.data_window;
  int lines = header.compression_type == TINYEXR_COMPRESSIONTYPE_PIZ   ? 32
              : header.compression_type == TINYEXR_COMPRESSIONTYPE_ZIP ? 16
                                                                       : 1;
  int across =
          header.tiled ? (box.max_x - box.min_x) / header.tile_size_x + 1 : 1,
      down = (box.max_y - box.min_y) /
                 (header.tiled ? header.tile_size_y : lines) +
             1;
  header.tile_level_mode = TINYEXR_TILE_ONE_LEVEL;
  header.chunk_count = across * down;
  Cursor table(bytes);
  table.skip(tinyexr::kEXRVersionSize + header.header_len, 1);
  for (int i = 0; i < header.chunk_count; ++i) {
    Cursor chunk(bytes);
    chunk.skip(table.take<uint64_t>(), 1);
    bool isInPlace = header.tiled ? chunk.take<std::array<int, 4>>() ==
                                        std::array{i % across, i / across, 0, 0}
                                  : chunk.take<int>() == box.min_y + i * lines;
    chunk.skip(chunk.take<uint32_t>(), 1);
    if (!isInPlace || table.overran() || chunk.overran())
      return error("damaged or truncated EXR: chunk ", i + 1, " of ",
                   header.chunk_count, " is missing");
  }
  return {};
}

Result<Image> decodeExr(std::string_view bytes) {
  Result<ExrPicture> picture = findExrPicture(bytes);
  PHASEC_TRY(picture.status());
  if (std::string feature = missingFeature(*picture); !feature.empty())
    return readWithOpenExr(*picture, feature);
  std::span data(reinterpret_cast<const uint8_t *>(picture->bytes.data()),
                 picture->bytes.size());
  ExrFile file;
  const EXRHeader &header = file.header;
  PHASEC_TRY(parseHeader(data, file.header));
  if (header.num_channels != std::ssize(picture->names) ||
      !isPlausible(header, data.size()))
    return error("damaged or truncated EXR: its header claims more than the "
                 "file can hold");
  PHASEC_TRY(checkChunks(picture->bytes, file.header));
  ExrChannels channels = picture->channels;
  // After a failure it frees this many planes, which it has not yet counted.
  file.image.num_channels = header.num_channels;
  const char *message = nullptr;
  if (LoadEXRImageFromMemory(&file.image, &header, data.data(), data.size(),
                             &message) != TINYEXR_SUCCESS) {
    // It has freed the image, but left the pointers.
    InitEXRImage(&file.image);
    return damaged(message);
  }

  // The picture is the display window. It is clear where there is no data.
  EXRBox2i shown = header.display_window;
  Image image(shown.max_x - shown.min_x + 1, shown.max_y - shown.min_y + 1,
              Sample::Float);
  image.channels = (channels[0] == channels[1] ? 1 : 3) + (channels[3] >= 0);
  int64_t left = int64_t(header.data_window.min_x) - shown.min_x,
          top = int64_t(header.data_window.min_y) - shown.min_y;
  if (file.image.images)
    copyChannels(file, channels, file.image.images,
                 {left, top, file.image.width, file.image.height},
                 file.image.width, image);
  for (const EXRTile &tile :
       std::span(file.image.tiles, file.image.tiles ? file.image.num_tiles : 0))
    copyChannels(file, channels, tile.images,
                 {left + int64_t(tile.offset_x) * header.tile_size_x,
                  top + int64_t(tile.offset_y) * header.tile_size_y, tile.width,
                  tile.height},
                 header.tile_size_x, image);
  return image;
}

Result<std::string> encodeExr(const Image &image) {
  // A file's channels are in the order of their names.
  std::array<std::vector<float>, 4> planes;
  for (size_t i = 0; i < image.size(); ++i)
    for (int c = 0; c < 4; ++c)
      planes[3 - c].push_back(image.get(i)[c]);
  int skipped =
      std::ranges::all_of(planes[0], [](float alpha) { return alpha == 1; });
  std::array<EXRChannelInfo, 4> channels = {{{"A"}, {"B"}, {"G"}, {"R"}}};
  std::array<unsigned char *, 4> starts;
  std::array<int, 4> types;
  types.fill(TINYEXR_PIXELTYPE_FLOAT);
  for (int c = 0; c < 4; ++c)
    starts[c] = reinterpret_cast<unsigned char *>(planes[c].data());

  EXRHeader header = {.channels = &channels[skipped],
                      .pixel_types = types.data(),
                      .num_channels = 4 - skipped,
                      .compression_type = TINYEXR_COMPRESSIONTYPE_ZIP,
                      .requested_pixel_types = types.data()};
  EXRImage planar = {.images = &starts[skipped],
                     .width = image.width,
                     .height = image.height,
                     .num_channels = 4 - skipped};
  unsigned char *bytes = nullptr;
  const char *message = nullptr;
  size_t size = SaveEXRImageToMemory(&planar, &header, &bytes, &message);
  std::unique_ptr<unsigned char, decltype(&std::free)> owner(bytes, std::free);
  if (!size)
    return damaged(message);
  return std::string(bytes, bytes + size);
}

} // namespace phasec::scene
