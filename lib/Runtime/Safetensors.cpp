// Files of named tensors in the safetensors format: the length of a JSON
// header, the header, and the tensors' bytes.

#include "phasec/Runtime/Safetensors.h"

#include "Widen.h"
#include "phasec/Runtime/File.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

namespace phasec::runtime {
namespace {

using Json = nlohmann::json;

constexpr const char *metadataKey = "__metadata__";

/// In the order of DataType.
constexpr std::string_view typeNames[] = {"F16", "F32", "F64", "I32",
                                          "I64", "U8",  "U32", "BOOL"};

std::optional<std::vector<int64_t>> parseSizes(const Json &entry,
                                               const char *key) {
  auto list = entry.find(key);
  if (list == entry.end() || !list->is_array())
    return std::nullopt;
  std::vector<int64_t> sizes;
  for (const Json &size : *list) {
    if (!size.is_number_unsigned() || size.get<uint64_t>() > INT64_MAX)
      return std::nullopt;
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

/// A tensor's entry in the header, with its bytes.
struct TensorEntry {
  std::string type;
  std::vector<int64_t> shape;
  std::string_view bytes;
};

struct FileEntries {
  std::map<std::string, TensorEntry> tensors;
  Metadata metadata;
};

Result<TensorEntry> parseTensor(const Json &entry, std::string_view data) {
  auto type = entry.find("dtype");
  auto shape = parseSizes(entry, "shape");
  auto range = parseSizes(entry, "data_offsets");
  if (type == entry.end() || !type->is_string() || !shape || !range ||
      range->size() != 2 || range->front() > range->back())
    return error("has a damaged description");
  uint64_t begin = range->front(), end = range->back();
  if (end > data.size())
    return error("lies past the end: the file is truncated");
  return TensorEntry{type->get<std::string>(), std::move(*shape),
                     data.substr(begin, end - begin)};
}

Result<FileEntries> parseEntries(std::string_view file) {
  uint64_t length = 0;
  if (file.size() <= sizeof(length) || file[sizeof(length)] != '{')
    return error("it is not a safetensors file");
  std::memcpy(&length, file.data(), sizeof(length));
  file.remove_prefix(sizeof(length));
  if (length > file.size())
    return error("it is truncated");
  Json header = Json::parse(file.substr(0, length), nullptr, false);
  if (!header.is_object())
    return error("its header is damaged");
  std::string_view data = file.substr(length);

  FileEntries contents;
  uint64_t total = 0;
  for (const auto &[name, entry] : header.items()) {
    if (name == metadataKey) {
      if (!entry.is_object() || !std::ranges::all_of(entry, &Json::is_string))
        return error("its metadata is damaged");
      entry.get_to(contents.metadata);
      continue;
    }
    auto tensor = parseTensor(entry, data);
    if (!tensor.ok())
      return error("tensor '", name, "' ", tensor.message());
    total += tensor->bytes.size();
    if (total > data.size())
      return error("its tensors overlap");
    contents.tensors.emplace(name, std::move(*tensor));
  }
  if (total < data.size())
    return error(data.size() - total, " of its bytes belong to no tensor");
  return contents;
}

Result<SafetensorsView::Tensor> viewTensor(const std::string &name,
                                           const TensorEntry &entry) {
  const auto *known = std::ranges::find(typeNames, entry.type);
  if (known == std::end(typeNames))
    return error("tensor '", name, "' has the unsupported type ", entry.type);
  auto type = static_cast<DataType>(known - typeNames);
  if (byteSize(type, entry.shape) != entry.bytes.size())
    return error("tensor '", name, "' has ", entry.bytes.size(),
                 " bytes, which do not make ", describe(type, entry.shape));
  return SafetensorsView::Tensor{type, entry.shape,
                                 std::as_bytes(std::span(entry.bytes))};
}

Result<Array> copyTensor(const std::string &name, const TensorEntry &entry) {
  if (const ForeignType *foreign = findForeignType(entry.type)) {
    Result<Array> array = widen(*foreign, entry.shape, entry.bytes);
    if (!array.ok())
      return error("tensor '", name, "': ", array.message());
    return array;
  }
  Result<SafetensorsView::Tensor> view = viewTensor(name, entry);
  PHASEC_TRY(view.status());
  return Array::of(view->type, view->shape, view->bytes);
}

} // namespace

bool startsLikeSafetensors(std::string_view start) {
  // No header is 2^48 bytes long, and no text has zero bytes.
  return start.size() > 8 && start.substr(6, 3) == std::string_view("\0\0{", 3);
}

Safetensors SafetensorsView::copy() const {
  Safetensors contents{{}, metadata};
  for (const auto &[name, tensor] : tensors)
    contents.tensors.emplace(
        name, Array::of(tensor.type, tensor.shape, tensor.bytes));
  return contents;
}

Result<SafetensorsView> viewSafetensors(std::string_view file) {
  Result<FileEntries> entries = parseEntries(file);
  PHASEC_TRY(entries.status());
  SafetensorsView contents{{}, std::move(entries->metadata)};
  for (const auto &[name, entry] : entries->tensors) {
    Result<SafetensorsView::Tensor> tensor = viewTensor(name, entry);
    PHASEC_TRY(tensor.status());
    contents.tensors.emplace(name, std::move(*tensor));
  }
  return contents;
}

Result<Safetensors> readSafetensors(const std::string &path) {
  auto unreadable = [&](const Status &cause) {
    return error("cannot read '", path, "': ", cause.message());
  };
  Result<std::string> file = readFile(path);
  PHASEC_TRY(file.status());
  Result<FileEntries> entries = parseEntries(*file);
  if (!entries.ok())
    return unreadable(entries.status());
  Safetensors contents{{}, std::move(entries->metadata)};
  for (const auto &[name, entry] : entries->tensors) {
    Result<Array> tensor = copyTensor(name, entry);
    if (!tensor.ok())
      return unreadable(tensor.status());
    contents.tensors.emplace(name, std::move(*tensor));
  }
  return contents;
}

Result<SafetensorsLayout> layOut(const TensorForms &tensors,
                                 const Metadata &metadata) {
  if (tensors.contains(metadataKey))
    return error("a tensor cannot be named ", metadataKey);
  Json header = Json::object();
  if (!metadata.empty())
    header[metadataKey] = metadata;

  // Wide elements come first, so that each tensor is aligned in a mapped file.
  SafetensorsLayout layout;
  uint64_t offset = 0;
  for (uint64_t width : {8, 4, 2, 1}) {
    for (const auto &[name, form] : tensors) {
      const auto &[type, shape] = form;
      if (sizeOf(type) != width)
        continue;
      uint64_t end = offset + *byteSize(type, shape);
      header[name] = {{"dtype", typeNames[static_cast<size_t>(type)]},
                      {"shape", shape},
                      {"data_offsets", {offset, end}}};
      layout.order.push_back(name);
      offset = end;
    }
  }

  std::string text =
      header.dump(-1, ' ', false, Json::error_handler_t::replace);
  uint64_t length = (text.size() + 7) / 8 * 8;
  text.resize(length, ' ');
  layout.header.assign(reinterpret_cast<const char *>(&length), sizeof(length));
  layout.header += text;
  return layout;
}

static Status emit(const Safetensors &contents, const Append &append) {
  TensorForms forms;
  for (const auto &[name, array] : contents.tensors)
    forms[name] = {array.type, array.shape};
  Result<SafetensorsLayout> layout = layOut(forms, contents.metadata);
  PHASEC_TRY(layout.status());
  PHASEC_TRY(append(layout->header));
  for (const std::string &name : layout->order) {
    std::span<const char> data = contents.tensors.at(name).as<char>();
    PHASEC_TRY(append({data.data(), data.size()}));
  }
  return {};
}

Result<std::string> serialize(const Safetensors &contents) {
  std::string file;
  PHASEC_TRY(emit(contents, [&](std::string_view piece) {
    file += piece;
    return Status();
  }));
  return file;
}

Status writeSafetensors(const std::string &path, const Safetensors &contents) {
  return writeFileBy(
      path, [&](const Append &append) { return emit(contents, append); });
}

} // namespace phasec::runtime
