// Files of named tensors in the safetensors format.

#ifndef PHASEC_RUNTIME_SAFETENSORS_H
#define PHASEC_RUNTIME_SAFETENSORS_H

#include "phasec/Runtime/Array.h"

namespace phasec::runtime {

/// A model file's `phasec.version`.
inline constexpr int modelVersion = 1;

struct Safetensors {
  Arrays tensors;
  /// The format is JSON, so a byte that is not UTF-8 is written as U+FFFD.
  std::map<std::string, std::string> metadata;
};

/// A file's contents, whose tensors are left where they lie.
struct SafetensorsView {
  struct Tensor {
    DataType type;
    std::vector<int64_t> shape;
    std::span<const std::byte> bytes;
  };
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

Result<SafetensorsView> viewSafetensors(std::string_view file);

Result<Safetensors> readSafetensors(const std::string &path);

Result<std::string> serialize(const Safetensors &contents);

/// Writes atomically.
Status writeSafetensors(const std::string &path, const Safetensors &contents);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_SAFETENSORS_H
