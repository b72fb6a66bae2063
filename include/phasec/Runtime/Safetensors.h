// Files of named tensors in the safetensors format.

#ifndef PHASEC_RUNTIME_SAFETENSORS_H
#define PHASEC_RUNTIME_SAFETENSORS_H

#include "phasec/Runtime/Array.h"

namespace phasec::runtime {

/// The format is JSON, so a byte that is not UTF-8 is written as U+FFFD.
using Metadata = std::map<std::string, std::string>;

struct Safetensors {
  Arrays tensors;
  Metadata metadata;
};

/// A file's contents, whose tensors are left where they lie.
struct SafetensorsView {
  struct Tensor {
    DataType type;
    std::vector<int64_t> shape;
    std::span<const std::byte> bytes;
  };
  std::map<std::string, Tensor> tensors;
  Metadata metadata;

  Safetensors copy() const;
};

/// Whether a file that begins with these bytes may be one.
bool startsLikeSafetensors(std::string_view start);

Result<SafetensorsView> viewSafetensors(std::string_view file);

Result<Safetensors> readSafetensors(const std::string &path);

/// Each tensor's type and shape, by its name.
using TensorForms =
    std::map<std::string, std::pair<DataType, std::vector<int64_t>>>;

/// A file is this header, and then the tensors' bytes in this order.
struct SafetensorsLayout {
  std::string header;
  std::vector<std::string> order;
};

Result<SafetensorsLayout> layOut(const TensorForms &tensors,
                                 const Metadata &metadata);

Result<std::string> serialize(const Safetensors &contents);

/// Writes atomically.
Status writeSafetensors(const std::string &path, const Safetensors &contents);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_SAFETENSORS_H
