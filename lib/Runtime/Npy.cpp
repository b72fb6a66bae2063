// NumPy's .npy files.

#include "phasec/Runtime/Npy.h"

#include "Widen.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace phasec::runtime {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";

/// In the order of DataType.
constexpr std::string_view typeCodes[] = {"f2", "f4", "f8", "i4",
                                          "i8", "u1", "u4", "b1"};

void skip(std::string_view &text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header is a Python dictionary. Gives what follows one of its keys.
std::string_view valueOf(std::string_view header, std::string_view key) {
  size_t position = header.find(key);
  if (position == std::string_view::npos)
    return {};
  header.remove_prefix(position + key.size());
  skip(header, "'\"");
  skip(header, ": ");
  return header;
}

std::optional<std::vector<int64_t>> parseShape(std::string_view text) {
  if (!text.starts_with('('))
    return std::nullopt;
  std::vector<int64_t> shape;
  for (skip(text, "( "); !text.starts_with(')'); skip(text, "L, ")) {
    auto [end, code] = std::from_chars(text.data(), text.data() + text.size(),
                                       shape.emplace_back());
    if (code != std::errc())
      return std::nullopt;
    text.remove_prefix(end - text.data());
  }
  return shape;
}

/// Copies elements that are stored with the first index fastest.
void copyFromFortranOrder(const char *from, Array &to) {
  uint64_t size = sizeOf(to.type);
  for (uint64_t i = 0; i < to.bytes.size() / size; ++i) {
    uint64_t rest = i, position = 0;
    for (int64_t extent : to.shape) {
      position = position * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&to.bytes[position * size], from + i * size, size);
  }
}

Result<Array> parseElements(std::string_view type, std::vector<int64_t> shape,
                            std::string_view data, bool bigEndian) {
  if (const ForeignType *foreign = findForeignType(type))
    return widen(*foreign, std::move(shape), data, bigEndian);
  const auto *code = std::ranges::find(typeCodes, type);
  if (code == std::end(typeCodes))
    return error("its type '", type.substr(0, 16),
                 "' is not a float, an integer or a bool");
  Array array{static_cast<DataType>(code - typeCodes), std::move(shape), {}};
  if (byteSize(array.type, array.shape) != data.size())
    return error("it is truncated or damaged: ", data.size(),
                 " bytes of data do not make ",
                 describe(array.type, array.shape));
  auto bytes = std::as_bytes(std::span(data));
  array.bytes.assign(bytes.begin(), bytes.end());
  if (bigEndian)
    for (auto at = array.bytes.begin(); at != array.bytes.end();
         at += sizeOf(array.type))
      std::reverse(at, at + sizeOf(array.type));
  return array;
}

} // namespace

Result<Array> parseNpy(std::string_view file) {
  if (!file.starts_with(npyMagic))
    return error("it is not a .npy file");
  if (file.size() < 12)
    return error("it is truncated");
  int version = static_cast<uint8_t>(file[6]);
  if (version < 1 || version > 3)
    return error("it has version ", version, "; versions 1 to 3 can be read");
  size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], start - 8);
  if (length > file.size() - start)
    return error("it is truncated");
  std::string_view header = file.substr(start, length);
  std::string_view data = file.substr(start + length);

  std::string_view type = valueOf(header, "descr");
  std::string_view order = valueOf(header, "fortran_order");
  auto shape = parseShape(valueOf(header, "shape"));
  bool fortran = order.starts_with("True");
  if (type.size() < 3 || !shape || !(fortran || order.starts_with("False")))
    return error("its header is damaged");
  if (type.starts_with('['))
    return error("it holds records, not numbers");
  bool bigEndian = type[1] == '>';
  type = type.substr(2, type.find(type[0], 2) - 2);
  Result<Array> parsed =
      parseElements(type, std::move(*shape), data, bigEndian);
  PHASEC_TRY(parsed.status());
  Array &array = *parsed;
  if (fortran)
    copyFromFortranOrder(Array(array).as<char>().data(), array);
  if (array.type == DataType::Bool)
    for (uint8_t &value : array.as<uint8_t>())
      value = value != 0;
  return parsed;
}

Result<Array> readNpy(const std::string &path) {
  Result<std::string> file = readFile(path);
  PHASEC_TRY(file.status());
  Result<Array> array = parseNpy(*file);
  if (!array.ok())
    return error("cannot read '", path, "': ", array.message());
  return array;
}

Status writeNpy(const std::string &path, const Array &array) {
  std::string header =
      sizeOf(array.type) == 1 ? "{'descr': '|" : "{'descr': '<";
  header += typeCodes[static_cast<size_t>(array.type)];
  header += "', 'fortran_order': False, 'shape': (";
  for (size_t i = 0; i < array.shape.size(); ++i)
    header += (i ? ", " : "") + std::to_string(array.shape[i]);
  header += array.shape.size() == 1 ? ",), }" : "), }";
  // The data starts at a multiple of 64 bytes, after a newline.
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';

  const char versionAndLength[] = {1, 0, static_cast<char>(header.size()),
                                   static_cast<char>(header.size() >> 8)};
  std::span<const char> data = array.as<char>();
  const std::string_view pieces[] = {
      npyMagic, {versionAndLength, 4}, header, {data.data(), data.size()}};
  return writeFile(path, pieces);
}

} // namespace phasec::runtime
