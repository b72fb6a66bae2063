// Files of named tensors in the safetensors format.

#ifndef PHASEC_RUNTIME_SAFETENSORS_H
#define PHASEC_RUNTIME_SAFETENSORS_H

#include "phasec/Runtime/Array.h"

namespace phasec::runtime {

struct Safetensors {
  Arrays tensors;
  /// The format is JSON, so a byte that is not UTF-8 is written as U+FFFD.
  std::map<std::string, std::string> metadata;
};

Result<Safetensors> readSafetensors(const std::string &path);

/// Writes atomically.
Status writeSafetensors(const std::string &path, const Safetensors &contents);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_SAFETENSORS_H
