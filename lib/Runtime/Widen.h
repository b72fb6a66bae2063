// The types of numbers that files hold, and an `Array` does not.

#ifndef PHASEC_LIB_RUNTIME_WIDEN_H
#define PHASEC_LIB_RUNTIME_WIDEN_H

#include "phasec/Runtime/Array.h"

namespace phasec::runtime {

struct ForeignType {
  /// Each is empty if the format lacks the type.
  std::string_view npyCode, safetensorsName;
  size_t size;
  /// What it is read as.
  DataType wider;
  long double (*decode)(const char *element);
};

/// By either of its names; null if there is none.
const ForeignType *findForeignType(std::string_view name);

Result<Array> widen(const ForeignType &type, std::vector<int64_t> shape,
                    std::string_view data, bool isBigEndian = false);

} // namespace phasec::runtime

#endif // PHASEC_LIB_RUNTIME_WIDEN_H
