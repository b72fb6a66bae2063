// OpenEXR, through tinyexr. Debian has no archive of it, so its header supplies
// the code.

#include "Codecs.h"

#include <algorithm>
#include <cmath>
#include <map>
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

/// The numbers of the channels for red, green, blue and alpha, which is -1 if
/// absent.
using ExrChannels = std::array<int, 4>;

} // namespace

/// The name of a compression that tinyexr lacks, or nothing.
static std::string_view foreignCompression(std::string_view bytes) {
  using namespace std::literals;
  constexpr std::string_view attribute =
      "\0compression\0compression\0\1\0\0\0"sv;
  constexpr std::array names = {"PXR24", "B44",   "B44A", "DWAA",
                                "DWAB",  "HTJ2K", "HTJ2K"};
  size_t at = bytes.find(attribute);
  if (at == bytes.npos || at + attribute.size() == bytes.size())
    return "";
  size_t number =
      bytes[at + attribute.size()] - (TINYEXR_COMPRESSIONTYPE_PIZ + 1);
  return number < names.size() ? names[number] : "";
}

/// The colours are the layer without a name, or the one that renderers call
/// the finished picture, or the only one. Failing those, an only channel is
/// grey.
static Result<ExrChannels> chooseChannels(const EXRHeader &header) {
  std::map<std::string, int> numbers;
  std::string names;
  for (int i = 0; i < header.num_channels; ++i) {
    std::string name = header.channels[i].name;
    names += (i ? ", " : "") + name;
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return std::tolower(c); });
    numbers[name] = i;
  }
  auto find = [&](const std::string &name) {
    return numbers.contains(name) ? numbers[name] : -1;
  };
  std::map<std::string, ExrChannels> layers;
  for (const auto &entry : numbers) {
    std::string layer = entry.first.substr(0, entry.first.rfind('.') + 1);
    for (auto [r, g, b, a] : {std::array{"r", "g", "b", "a"},
                              {"red", "green", "blue", "alpha"},
                              {"x", "y", "z", "a"}})
      if (ExrChannels found = {find(layer + r), find(layer + g),
                               find(layer + b), find(layer + a)};
          std::min({found[0], found[1], found[2]}) >= 0)
        layers.try_emplace(layer, found);
  }
  if (layers.contains(""))
    return layers[""];
  for (const char *usual : {"composite.combined.", "combined.", "beauty.",
                            "rgba.", "rgb.", "color.", "image."})
    for (const auto &[layer, found] : layers)
      if (layer == usual || layer.ends_with(std::string(".") + usual))
        return found;
  if (layers.size() == 1)
    return layers.begin()->second;
  int alpha = header.num_channels == 2 ? find("a") : -1, grey = alpha == 0;
  if (header.num_channels == 1 + (alpha >= 0))
    return ExrChannels{grey, grey, grey, alpha};
  return error("it is not clear which of the EXR's channels are its picture: ",
               names.substr(0, 400));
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
  if (version.multipart || version.non_image)
    return error("an EXR with several parts or deep pixels is not supported; "
                 "save it as one flat part");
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
  for (int i = 0; i < header.num_channels; ++i) {
    if (header.channels[i].x_sampling != 1 ||
        header.channels[i].y_sampling != 1)
      return error(
          "an EXR with subsampled channels is not supported; save it as RGB");
    if (header.pixel_types[i] == TINYEXR_PIXELTYPE_HALF)
      header.requested_pixel_types[i] = TINYEXR_PIXELTYPE_FLOAT;
  }
  // This is only the order of the lines in the file, but tinyexr would turn the
  // picture over.
  header.line_order = 0;
  return {};
}

Result<Image> decodeExr(std::string_view bytes, const std::string &path) {
  if (std::string_view name = foreignCompression(bytes); !name.empty())
    return readWithOpenExr(path, name);
  std::span data(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
  ExrFile file;
  const EXRHeader &header = file.header;
  PHASEC_TRY(parseHeader(data, file.header));
  Result<ExrChannels> channels = chooseChannels(header);
  PHASEC_TRY(channels.status());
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
  image.channels =
      ((*channels)[0] == (*channels)[1] ? 1 : 3) + ((*channels)[3] >= 0);
  int64_t left = int64_t(header.data_window.min_x) - shown.min_x,
          top = int64_t(header.data_window.min_y) - shown.min_y;
  if (file.image.images)
    copyChannels(file, *channels, file.image.images,
                 {left, top, file.image.width, file.image.height},
                 file.image.width, image);
  for (const EXRTile &tile :
       std::span(file.image.tiles, file.image.tiles ? file.image.num_tiles : 0))
    copyChannels(file, *channels, tile.images,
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
