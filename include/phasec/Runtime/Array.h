// A dense row-major array in the host's memory.

#ifndef PHASEC_RUNTIME_ARRAY_H
#define PHASEC_RUNTIME_ARRAY_H

#include "phasec/Runtime/Plan.h"
#include "phasec/Runtime/Status.h"

#include <cstddef>
#include <map>
#include <span>
#include <string_view>

namespace phasec::runtime {

/// What files may hold, which is more than kernels take.
enum class DataType : uint8_t { F16, F32, F64, I32, I64, U8, U32, Bool };

DataType dataType(ElementType type);
uint64_t sizeOf(DataType type);
/// Such as "f32".
std::string_view nameOf(DataType type);
/// Such as "f32[64, 32]".
std::string describe(DataType type, std::span<const int64_t> shape);
/// Absent if a size is negative or the product overflows.
std::optional<uint64_t> byteSize(DataType type, std::span<const int64_t> shape);

struct Array {
  DataType type = DataType::F32;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;

  /// A copy of a vector or a span.
  template <typename Values>
  static Array of(DataType type, std::vector<int64_t> shape,
                  const Values &values) {
    auto raw = std::as_bytes(std::span(values));
    assert(byteSize(type, shape) == raw.size());
    return {type, std::move(shape), {raw.begin(), raw.end()}};
  }

  template <typename T>
  std::span<T> as() {
    return {reinterpret_cast<T *>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T *>(bytes.data()),
            bytes.size() / sizeof(T)};
  }
};

using Arrays = std::map<std::string, Array>;

/// Floating-point types round. The others refuse a value that they cannot hold
/// exactly.
Result<Array> convert(const Array &array, DataType type);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_ARRAY_H
