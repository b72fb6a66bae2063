// EXR files: which of their parts and layers is the picture.

#include "Codecs.h"
#include "Formats.h"
#include "OpenExr.h"

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// Channels that could be the picture.
struct ExrLayer {
  const ExrPart *part;
  /// What their names start with, in lower case, such as "view.combined.".
  std::string prefix;
  ExrChannels channels;
};

} // namespace

static void listLayers(const ExrPart &part, std::vector<ExrLayer> &layers) {
  std::map<std::string, std::map<std::string, std::string>> groups;
  for (const std::string &channel : part.channels) {
    std::string name = folded(channel);
    size_t split = name.rfind('.') + 1;
    groups[name.substr(0, split)][name.substr(split)] = channel;
  }
  for (auto &[prefix, channels] : groups)
    for (auto [r, g, b, a] : {std::array{"r", "g", "b", "a"},
                              {"red", "green", "blue", "alpha"},
                              {"y", "ry", "by", "a"},
                              {"x", "y", "z", "a"}})
      if (channels.contains(r) && channels.contains(g) &&
          channels.contains(b)) {
        layers.push_back(
            {&part,
             prefix,
             {channels[r], channels[g], channels[b], channels[a]}});
        break;
      }
}

/// A layer without a name has that of its part.
static bool isCalled(const ExrLayer &layer, std::string_view usual) {
  std::string name =
      layer.prefix.empty() ? folded(layer.part->name) + "." : layer.prefix;
  return ("." + name).ends_with("." + std::string(usual) + ".");
}

/// The colours are the layer that has no name in a file's only part, or the one
/// that renderers call the finished picture, or the first that has no name, or
/// the only one. Failing those, an only channel is grey.
static Result<ExrLayer> chooseLayer(std::span<const ExrPart> parts) {
  std::vector<ExrLayer> layers;
  std::string names;
  for (const ExrPart &part : parts) {
    if (part.isDeep)
      continue;
    listLayers(part, layers);
    for (const std::string &name : part.channels)
      names += (names.empty() ? "" : ", ") + name;
  }
  if (std::ranges::all_of(parts, &ExrPart::isDeep))
    return error("an EXR with deep pixels is not supported; flatten it first");
  auto plain = std::ranges::find(layers, "", &ExrLayer::prefix);
  if (plain != layers.end() && parts.size() == 1)
    return *plain;
  for (const char *usual : {"composite.combined", "combined", "beauty", "rgba",
                            "rgb", "color", "image"})
    for (const ExrLayer &layer : layers)
      if (isCalled(layer, usual))
        return layer;
  if (plain != layers.end() && plain->part == parts.data())
    return *plain;
  if (layers.size() == 1)
    return layers[0];
  const std::vector<std::string> &own = parts[0].channels;
  bool hasAlpha = own.size() == 2 && folded(own[0]) == "a";
  if (parts.size() == 1 && own.size() == 1U + hasAlpha)
    return ExrLayer{
        parts.data(),
        "",
        {own.back(), own.back(), own.back(), hasAlpha ? own[0] : ""}};
  return error("it is not clear which of the EXR's channels are its picture: ",
               names.substr(0, 400));
}

Result<Image> decodeExr(std::string_view bytes) {
  auto damaged = [](const Status &cause) {
    return error("damaged or unsupported EXR: ", cause.message());
  };
  Result<const OpenExr *> library = loadOpenExr();
  PHASEC_TRY(library.status());
  Result<std::vector<ExrPart>> parts = (*library)->listParts(bytes);
  if (!parts.ok())
    return damaged(parts.status());
  Result<ExrLayer> layer = chooseLayer(*parts);
  PHASEC_TRY(layer.status());
  const ExrChannels &channels = layer->channels;
  ExrWindow shown = layer->part->shown, stored = layer->part->stored;
  for (ExrWindow window : {shown, stored})
    PHASEC_TRY(checkSize(window.width, window.height));
  Result<std::vector<Rgba>> pixels =
      (*library)->readPart(bytes, layer->part - parts->data(), channels);
  if (!pixels.ok())
    return damaged(pixels.status());

  // The picture is clear where it has no pixels.
  Image image(shown.width, shown.height, Sample::Float);
  image.channels = (channels[0] == channels[1] ? 1 : 3) + !channels[3].empty();
  int64_t left = stored.left - shown.left, top = stored.top - shown.top;
  for (int64_t y = std::max<int64_t>(top, 0);
       y < std::min(top + stored.height, shown.height); ++y)
    for (int64_t x = std::max<int64_t>(left, 0);
         x < std::min(left + stored.width, shown.width); ++x)
      image.set(y * shown.width + x,
                (*pixels)[(y - top) * stored.width + x - left]);
  return image;
}

Result<std::string> encodeExr(const Image &image) {
  Result<const OpenExr *> library = loadOpenExr();
  PHASEC_TRY(library.status());
  std::vector<Rgba> pixels(image.size());
  for (size_t i = 0; i < pixels.size(); ++i)
    pixels[i] = image.get(i);
  return (*library)->write(pixels, image.width);
}

} // namespace phasec::scene
