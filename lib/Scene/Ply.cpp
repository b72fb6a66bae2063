// Reads a PLY file's header and rows.

#include "Ply.h"

#include "Codecs.h"
#include "Formats.h"
#include "phasec/Scene/Splats.h"

#include <algorithm>
#include <bit>
#include <charconv>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

template <typename T>
constexpr PlyType plyType(std::string_view name, std::string_view alias) {
  return {name, alias, sizeof(T), [](const char *bytes, bool swapped) {
            std::array<char, sizeof(T)> copy;
            std::copy_n(bytes, sizeof(T), copy.begin());
            if (swapped)
              std::ranges::reverse(copy);
            return double(std::bit_cast<T>(copy));
          }};
}

constexpr std::array plyTypes = {
    plyType<int8_t>("char", "int8"),    plyType<uint8_t>("uchar", "uint8"),
    plyType<int16_t>("short", "int16"), plyType<uint16_t>("ushort", "uint16"),
    plyType<int32_t>("int", "int32"),   plyType<uint32_t>("uint", "uint32"),
    plyType<int64_t>("long", "int64"),  plyType<uint64_t>("ulong", "uint64"),
    plyType<float>("float", "float32"), plyType<double>("double", "float64")};

} // namespace

std::optional<size_t> PlyElement::find(std::string_view property) const {
  auto found = std::ranges::find(properties, property, &PlyProperty::name);
  return found == properties.end() ? std::nullopt
                                   : std::optional(found - properties.begin());
}

Result<std::vector<size_t>>
PlyElement::findAll(const std::vector<std::string> &names) const {
  std::vector<size_t> columns;
  for (const std::string &wanted : names) {
    std::optional<size_t> column = find(wanted);
    if (!column || properties[*column].lengthType)
      return error("its ",
                   name == "vertex" ? "vertices" : "rows of '" + name + "'",
                   " lack the property '", wanted, "'");
    columns.push_back(*column);
  }
  return columns;
}

static Result<const PlyType *> findPlyType(std::string_view name) {
  for (const PlyType &type : plyTypes)
    if (name == type.name || name == type.alias)
      return &type;
  return error("a property of type '", name.substr(0, 40),
               "' is not supported");
}

Status PlyFile::parseHeaderLine(std::string_view line) {
  std::string_view keyword = takeWord(line);
  if (keyword == "comment") {
    comments.push_back(line);
  } else if (keyword == "format") {
    format = takeWord(line);
  } else if (keyword == "element") {
    PlyElement &element =
        elements.emplace_back(std::string(takeWord(line).substr(0, 40)));
    auto [end, problem] =
        std::from_chars(line.begin(), line.end(), element.count);
    if (problem != std::errc() || end != line.end())
      return error("an element's count must be a whole number");
  } else if (keyword == "property") {
    if (elements.empty())
      return error("a property comes before any element");
    std::string_view word = takeWord(line);
    Result<const PlyType *> length = nullptr;
    if (word == "list") {
      length = findPlyType(takeWord(line));
      word = takeWord(line);
    }
    Result<const PlyType *> type = findPlyType(word);
    PHASEC_TRY(length.status());
    PHASEC_TRY(type.status());
    elements.back().properties.push_back({std::string(line), *type, *length});
  }
  return {};
}

Result<PlyFile> PlyFile::parse(std::string_view bytes) {
  bytes = withoutByteOrderMark(bytes);
  if (std::string_view kind = identify(bytes); takeLine(bytes) != "ply")
    return error("this is not a PLY file", kind.empty() ? "" : ", but ", kind);
  PlyFile file;
  for (int number = 2;; ++number) {
    if (bytes.empty())
      return error("the file is truncated in its header");
    // Binary data may start with a line feed, so only one ends this line.
    std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    if (line = takeLine(line); line == "end_header")
      break;
    if (Status status = file.parseHeaderLine(line); !status.ok())
      return error("line ", number, ": ", status.message());
  }
  if (file.format != "ascii" && file.format != "binary_little_endian" &&
      file.format != "binary_big_endian")
    return error("the format '", file.format.substr(0, 40), "' is unknown");
  if (!file.find("vertex"))
    return error("it has no element 'vertex'");
  file.body = bytes;
  return file;
}

const PlyElement *PlyFile::find(std::string_view element) const {
  auto found = std::ranges::find(elements, element, &PlyElement::name);
  return found == elements.end() ? nullptr : &*found;
}

std::optional<std::string_view> PlyFile::comment(std::string_view start) const {
  for (std::string_view line : comments)
    if (line.starts_with(start))
      return line.substr(start.size());
  return std::nullopt;
}

Status PlyFile::parseRow(const PlyElement &element, std::string_view &bytes,
                         PlyRow &row) const {
  bool text = format == "ascii", swapped = format == "binary_big_endian";
  std::string_view line;
  while (text && line.empty() && !bytes.empty())
    line = takeLine(bytes);
  Status status =
      text && line.empty() ? error("the file is truncated") : Status();
  auto take = [&](const PlyType &type) -> double {
    if (!status.ok())
      return 0;
    if (text) {
      Result<double> number = takeNumber(line);
      status = number.status();
      return number.ok() ? *number : 0;
    }
    if (bytes.size() < type.size) {
      status = error("the file is truncated");
      return 0;
    }
    bytes.remove_prefix(type.size);
    return type.read(bytes.data() - type.size, swapped);
  };
  row.values.clear();
  row.items.clear();
  for (const PlyProperty &property : element.properties) {
    row.values.push_back(property.lengthType ? row.items.size()
                                             : take(*property.type));
    if (!property.lengthType)
      continue;
    double length = take(*property.lengthType);
    if (!(length >= 0) || length != std::floor(length))
      return error("a list has a length of ", length);
    row.items.push_back(length);
    for (uint64_t i = 0; double(i) < length && status.ok(); ++i)
      row.items.push_back(take(*property.type));
  }
  return status.ok() && !line.empty() ? error("it has too many numbers")
                                      : status;
}

Status PlyFile::read(const PlyElement &wanted,
                     const std::function<Status(const PlyRow &)> &visit) const {
  std::string_view bytes = body;
  PlyRow row;
  for (const PlyElement *element = elements.data(); element <= &wanted;
       ++element)
    for (uint64_t i = 0; i < element->count && !element->properties.empty();
         ++i) {
      Status status = parseRow(*element, bytes, row);
      if (status.ok() && element == &wanted)
        status = visit(row);
      if (!status.ok())
        return error(element->name, " ", i + 1, " of ", element->count, ": ",
                     status.message());
    }
  return {};
}

PlyColors::PlyColors(const PlyElement &vertices) {
  for (const std::vector<std::string> &names :
       std::vector<std::vector<std::string>>{
           {"red", "green", "blue"},
           {"r", "g", "b"},
           {"diffuse_red", "diffuse_green", "diffuse_blue"},
           {"f_dc_0", "f_dc_1", "f_dc_2"}}) {
    Result<std::vector<size_t>> found = vertices.findAll(names);
    if (!found.ok())
      continue;
    columns = *found;
    std::string_view type = vertices.properties[columns[0]].type->alias;
    scale = type.starts_with("float") ? 1
            : type == "uint16"        ? 1.0 / 65535
                                      : 1.0 / 255;
    if (names[0] == "f_dc_0") {
      scale = firstHarmonic;
      offset = 0.5;
    }
    return;
  }
}

std::array<float, 3> PlyColors::of(const PlyRow &row) const {
  std::array<double, 3> color = {0.5, 0.5, 0.5};
  for (size_t c = 0; c < columns.size(); ++c)
    color[c] = row.values[columns[c]] * scale + offset;
  // Some programs write floats from 0 to 255.
  double white = scale == 1 && std::ranges::max(color) > 1.5 ? 255 : 1;
  auto shown = [&](double value) {
    return float(value > 0 ? std::min(value / white, 1.0) : 0);
  };
  return {shown(color[0]), shown(color[1]), shown(color[2])};
}

} // namespace phasec::scene
