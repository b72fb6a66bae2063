// Finds the picture among an EXR file's parts and layers, and makes a file of
// its part alone, which is all that the decoders take.

#include "ExrLayout.h"

#include "Cursor.h"
#include "Formats.h"

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// Flags of the word that follows the magic number.
constexpr uint32_t exrTiled = 0x200, exrDeep = 0x800, exrSeveral = 0x1000;

struct ExrPart {
  struct Attribute {
    std::string type;
    std::string_view value;
  };

  std::string_view operator[](const std::string &name) const {
    auto found = attributes.find(name);
    return found == attributes.end() ? "" : found->second.value;
  }

  std::map<std::string, Attribute> attributes;
  std::vector<std::string> channels;
  bool isSubsampled = false, isTiled = false, isDeep = false;
  /// Where its chunks are, in a file of several parts.
  std::string_view offsets;
};

/// Channels that could be the picture.
struct ExrLayer {
  const ExrPart *part;
  /// What their names start with, in lower case, such as "view.combined.".
  std::string prefix;
  ExrChannels channels;
};

} // namespace

static Status damagedLayout(const char *what) {
  return error("damaged or truncated EXR: ", what, " cannot be read");
}

/// It has no attributes after the last part.
static Result<ExrPart> readExrHeader(Cursor &in, uint32_t flags) {
  ExrPart part;
  for (std::string name; !(name = in.text()).empty();)
    part.attributes[name] = {in.text(), in.bytes(in.take<uint32_t>())};
  if (in.overran())
    return damagedLayout("its header");
  Cursor list(part["channels"]);
  for (std::string name; !(name = list.text()).empty();) {
    part.channels.push_back(name);
    // The type of its samples, some flags, and the samples' spacing.
    auto numbers = list.take<std::array<uint32_t, 4>>();
    if (numbers[0] > 2 || !numbers[2] || !numbers[3])
      return damagedLayout("its list of channels");
    part.isSubsampled |= numbers[2] > 1 || numbers[3] > 1;
  }
  part.isTiled = flags & exrSeveral ? part["type"] == "tiledimage"
                                    : bool(flags & exrTiled);
  part.isDeep = flags & exrSeveral ? part["type"].starts_with("deep")
                                   : bool(flags & exrDeep);
  return part;
}

static void listLayers(const ExrPart &part, std::vector<ExrLayer> &layers) {
  std::map<std::string, std::map<std::string, int>> groups;
  for (int i = 0; i < std::ssize(part.channels); ++i) {
    std::string name = folded(part.channels[i]);
    size_t split = name.rfind('.') + 1;
    groups[name.substr(0, split)][name.substr(split)] = i;
  }
  for (const auto &[prefix, numbers] : groups) {
    auto find = [&](const char *name) {
      return numbers.contains(name) ? numbers.at(name) : -1;
    };
    for (auto [r, g, b, a] : {std::array{"r", "g", "b", "a"},
                              {"red", "green", "blue", "alpha"},
                              {"y", "ry", "by", "a"},
                              {"x", "y", "z", "a"}})
      if (std::min({find(r), find(g), find(b)}) >= 0) {
        layers.push_back({&part, prefix, {find(r), find(g), find(b), find(a)}});
        break;
      }
  }
}

/// A layer without a name has that of its part.
static bool isCalled(const ExrLayer &layer, std::string_view usual) {
  std::string name = layer.prefix.empty()
                         ? folded(std::string((*layer.part)["name"])) + "."
                         : layer.prefix;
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
  int alpha = own.size() == 2 && folded(own[0]) == "a" ? 0 : -1,
      grey = alpha + 1;
  if (parts.size() == 1 && std::ssize(own) == grey + 1)
    return ExrLayer{parts.data(), "", {grey, grey, grey, alpha}};
  return error("it is not clear which of the EXR's channels are its picture: ",
               names.substr(0, 400));
}

template <typename T>
static std::string spellBytes(T value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

/// In a file of several parts, each chunk starts with the number of its own.
static Result<std::string> extractPart(std::string_view file, ExrPart part,
                                       uint32_t flags) {
  // The chunks are copied from the top down, whatever their order was.
  part.attributes["lineOrder"] = {"lineOrder", {"\0", 1}};
  std::string head = "v/1\x01" + spellBytes((flags & ~(exrSeveral | exrDeep)) |
                                            (part.isTiled ? exrTiled : 0));
  for (const auto &[name, attribute] : part.attributes)
    head += name + '\0' + attribute.type + '\0' +
            spellBytes(uint32_t(attribute.value.size())) +
            std::string(attribute.value);
  head += '\0';
  uint64_t start = head.size() + part.offsets.size();
  std::string body;
  Cursor table(part.offsets);
  for (size_t i = 0; i < part.offsets.size() / sizeof(uint64_t); ++i) {
    head += spellBytes(start + body.size());
    Cursor chunk(file);
    chunk.skip(table.take<uint64_t>(), 1);
    chunk.skip(1, sizeof(uint32_t));
    body += chunk.bytes(part.isTiled ? 16 : 4);
    auto size = chunk.take<uint32_t>();
    body += spellBytes(size);
    body += chunk.bytes(size);
    if (chunk.overran() || body.size() > file.size())
      return damagedLayout("its pixels");
  }
  return head + body;
}

Result<ExrPicture> findExrPicture(std::string_view bytes) {
  Cursor in(bytes);
  uint32_t flags = in.take<std::array<uint32_t, 2>>()[1];
  std::vector<ExrPart> parts;
  do {
    Result<ExrPart> part = readExrHeader(in, flags);
    PHASEC_TRY(part.status());
    if (part->attributes.empty())
      break;
    parts.push_back(std::move(*part));
  } while (flags & exrSeveral);
  for (ExrPart &part : parts)
    part.offsets = in.bytes(sizeof(uint64_t) *
                            Cursor(part["chunkCount"]).take<uint32_t>());
  if (parts.empty() || in.overran())
    return damagedLayout("its header");

  Result<ExrLayer> layer = chooseLayer(parts);
  PHASEC_TRY(layer.status());
  const ExrPart &part = *layer->part;
  Result<std::string> own =
      flags & exrSeveral ? extractPart(bytes, part, flags) : std::string(bytes);
  PHASEC_TRY(own.status());
  return ExrPicture{std::move(*own),
                    Cursor(part["compression"]).take<uint8_t>(), part.channels,
                    layer->channels, part.isSubsampled};
}

} // namespace phasec::scene
