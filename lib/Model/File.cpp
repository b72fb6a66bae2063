// Reading and writing model files, with their version and checksum.

#include "phasec/Model/File.h"

#include "Crc32.h"
#include "phasec/Abi/Names.h"
#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Instance.h"

#include <algorithm>
#include <charconv>
#include <cstring>

using namespace phasec::runtime;

namespace phasec::model {
namespace {

constexpr const char *checksumKey = "phasec.checksum";
constexpr uint32_t floatInfinity = 0x7f800000, halfInfinity = 0x7c00;

/// Of each tensor's name and then its bytes, in the order of their names.
template <typename Tensors>
std::string checksumOf(const Tensors &tensors) {
  Crc32 sum;
  for (const auto &[name, tensor] : tensors)
    sum.add(name).add(tensor.bytes);
  return sum.text();
}

/// An instance's params and states, read through one small buffer.
class SavedTensors {
public:
  explicit SavedTensors(Instance &instance) : instance(instance) {
    for (const Buffer &buffer : instance.plan().buffers)
      if (isSaved(buffer))
        forms[buffer.name] = {dataType(buffer.type), buffer.shape};
  }

  /// Calls `use` with each piece of a tensor, which has whole elements.
  template <typename Use>
  Status read(const std::string &name, Use use) {
    const auto &[type, shape] = forms.at(name);
    std::byte *address = instance.regionOf(*instance.findTensor(name)).address;
    for (uint64_t left = *byteSize(type, shape); left;) {
      uint64_t size = std::min<uint64_t>(left, piece.size());
      PHASEC_TRY(instance.device().download(piece.data(), {address, size}));
      PHASEC_TRY(use(std::span<const std::byte>(piece.data(), size)));
      address += size;
      left -= size;
    }
    return {};
  }

  TensorForms forms;

private:
  Instance &instance;
  std::vector<std::byte> piece = std::vector<std::byte>(1 << 20);
};

/// The largest of some floats' bits, without their signs.
template <typename Bits>
Bits largestMagnitude(std::span<const std::byte> bytes) {
  Bits largest = 0;
  // A file in the caller's memory may lie at any address.
  for (size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits;
    std::memcpy(&bits, bytes.data() + at, sizeof(Bits));
    largest = std::max<Bits>(largest, bits & Bits(~0U) >> 1);
  }
  return largest;
}

} // namespace

Status checkModelFile(const SafetensorsView &file) {
  const Metadata &metadata = file.metadata;
  if (auto found = metadata.find("phasec.version"); found != metadata.end()) {
    const std::string &text = found->second;
    int version = 0;
    std::from_chars(text.data(), text.data() + text.size(), version);
    if (version < 1 || version > modelVersion)
      return error("the model has format version ", text,
                   ", and this phasec reads versions 1 to ", modelVersion,
                   version < 1 ? "" : "; use a newer phasec");
  }
  auto stated = metadata.find(checksumKey);
  if (stated != metadata.end() && stated->second != checksumOf(file.tensors))
    return error("the model is damaged: its tensors do not have their "
                 "checksum; if they were changed on purpose, remove '",
                 checksumKey, "' from its metadata");
  return {};
}

Result<Safetensors> readModelFile(const std::string &path) {
  Result<std::string> bytes = readFile(path);
  PHASEC_TRY(bytes.status());
  Result<SafetensorsView> file = viewSafetensors(*bytes);
  if (!file.ok())
    return error("cannot read '", path, "': ", file.message());
  if (Status status = checkModelFile(*file); !status.ok())
    return error(path, ": ", status.message());
  return file->copy();
}

StoredTensors viewOf(const Arrays &arrays) {
  StoredTensors tensors;
  for (const auto &[name, array] : arrays)
    tensors[name] = {array.type, array.shape, array.bytes};
  return tensors;
}

Result<std::vector<std::pair<const Buffer *, std::span<const std::byte>>>>
matchTensors(const Plan &plan, const StoredTensors &tensors, MayLack mayLack) {
  std::vector<std::pair<const Buffer *, std::span<const std::byte>>> matches;
  for (const Buffer &buffer : plan.buffers) {
    if (!isSaved(buffer))
      continue;
    auto found = tensors.find(buffer.name);
    bool isParam = buffer.role == Role::Param;
    bool isOptional = abi::isBookkeeping(buffer.name);
    if (found == tensors.end()) {
      // A missing state would be zero, and draw a wrong picture without a word.
      if (isOptional ||
          mayLack >= (isParam ? MayLack::Anything : MayLack::States))
        continue;
      return error("the model lacks the tensor '", buffer.name, "'");
    }
    const auto &[type, shape, bytes] = found->second;
    if (!fits(found->second, buffer)) {
      if (isOptional)
        continue;
      return error("tensor '", buffer.name, "' is ", describe(type, shape),
                   ", but the program declares ",
                   describe(dataType(buffer.type), buffer.shape));
    }
    if (isParam && type == DataType::F32 &&
        largestMagnitude<uint32_t>(bytes) >= floatInfinity)
      return error("the model is damaged: '", buffer.name, "' is not finite");
    matches.emplace_back(&buffer, bytes);
  }
  return matches;
}

/// Tensors go to the device from where they lie, since copying a large table
/// takes as long as a frame.
Status restore(Instance &instance, const StoredTensors &tensors,
               MayLack mayLack) {
  auto matches = matchTensors(instance.plan(), tensors, mayLack);
  PHASEC_TRY(matches.status());
  for (auto [buffer, bytes] : *matches)
    PHASEC_TRY(instance.write(buffer->name, bytes));
  return {};
}

Status writeModelFile(const std::string &path, Safetensors contents) {
  contents.metadata[checksumKey] = checksumOf(contents.tensors);
  removeAbandonedFiles(path);
  return writeSafetensors(path, contents);
}

Status saveModelFile(const std::string &path, Instance &instance,
                     Metadata metadata) {
  // The checksum precedes the tensors, so they are read twice.
  SavedTensors tensors(instance);
  Crc32 sum;
  for (const auto &[name, form] : tensors.forms) {
    sum.add(name);
    PHASEC_TRY(tensors.read(name, [&](std::span<const std::byte> piece) {
      sum.add(piece);
      return Status();
    }));
  }
  metadata[checksumKey] = sum.text();

  Result<SafetensorsLayout> layout = layOut(tensors.forms, metadata);
  PHASEC_TRY(layout.status());
  removeAbandonedFiles(path);
  return writeFileBy(path, [&](const Append &append) -> Status {
    PHASEC_TRY(append(layout->header));
    for (const std::string &name : layout->order)
      PHASEC_TRY(tensors.read(name, [&](std::span<const std::byte> piece) {
        return append(
            {reinterpret_cast<const char *>(piece.data()), piece.size()});
      }));
    return {};
  });
}

Result<std::optional<std::string>> findDivergence(Instance &instance) {
  SavedTensors tensors(instance);
  for (const Buffer &buffer : instance.plan().buffers) {
    bool isHalf = buffer.type == ElementType::F16;
    if (!isSaved(buffer) || abi::isBookkeeping(buffer.name) ||
        (!isHalf && buffer.type != ElementType::F32))
      continue;
    uint32_t largest = 0, infinity = isHalf ? halfInfinity : floatInfinity;
    PHASEC_TRY(tensors.read(buffer.name, [&](std::span<const std::byte> piece) {
      largest = std::max(largest, isHalf ? largestMagnitude<uint16_t>(piece)
                                         : largestMagnitude<uint32_t>(piece));
      return Status();
    }));
    // A state may well be infinite, such as the least of no values.
    if (buffer.role == Role::Param && largest >= infinity)
      return "NaN or infinity in '" + buffer.name + "'";
    if (largest > infinity)
      return "NaN in the state '" + buffer.name + "'";
  }
  return std::optional<std::string>();
}

} // namespace phasec::model
