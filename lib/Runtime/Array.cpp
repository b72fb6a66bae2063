// Element types, shapes and conversions of host arrays.

#include "phasec/Runtime/Array.h"

#include <cmath>
#include <limits>

namespace phasec::runtime {
namespace {

// GCC 12 has only the older name on ARM.
#if defined(__aarch64__)
using Half = __fp16;
#else
using Half = _Float16;
#endif

/// Calls `visitor` with a zero of the type's C++ counterpart.
template <typename Visitor>
auto visit(DataType type, Visitor visitor) {
  switch (type) {
  case DataType::F16:
    return visitor(Half{});
  case DataType::F32:
    return visitor(float{});
  case DataType::F64:
    return visitor(double{});
  case DataType::I32:
    return visitor(int32_t{});
  case DataType::I64:
    return visitor(int64_t{});
  case DataType::U32:
    return visitor(uint32_t{});
  case DataType::U8:
  case DataType::Bool:
    break;
  }
  return visitor(uint8_t{});
}

template <typename From, typename To>
Status convertElements(const Array &from, Array &to) {
  std::span<const From> source = from.as<From>();
  std::span<To> target = to.as<To>();
  for (size_t i = 0; i < source.size(); ++i) {
    auto value = static_cast<double>(source[i]);
    if constexpr (std::is_integral_v<To>) {
      using Limits = std::numeric_limits<To>;
      double end =
          to.type == DataType::Bool ? 2 : std::ldexp(1, Limits::digits);
      if (!(value >= static_cast<double>(Limits::min()) && value < end) ||
          value != std::floor(value))
        return error("element ", i, " is ", value, ", which ", nameOf(to.type),
                     " cannot hold");
    }
    target[i] = static_cast<To>(value);
  }
  return {};
}

} // namespace

DataType dataType(ElementType type) {
  constexpr DataType types[] = {DataType::F32, DataType::F16, DataType::I32,
                                DataType::U32, DataType::Bool};
  return types[static_cast<size_t>(type)];
}

uint64_t sizeOf(DataType type) {
  return visit(type, [](auto zero) { return sizeof(zero); });
}

std::string_view nameOf(DataType type) {
  constexpr std::string_view names[] = {"f16", "f32", "f64", "i32",
                                        "i64", "u8",  "u32", "bool"};
  return names[static_cast<size_t>(type)];
}

std::string describe(DataType type, std::span<const int64_t> shape) {
  std::string text(nameOf(type));
  for (size_t i = 0; i < shape.size(); ++i)
    text += (i ? ", " : "[") + std::to_string(shape[i]);
  return shape.empty() ? text : text + "]";
}

std::optional<uint64_t> byteSize(DataType type,
                                 std::span<const int64_t> shape) {
  auto bytes = static_cast<int64_t>(sizeOf(type));
  for (int64_t size : shape)
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes))
      return std::nullopt;
  return bytes;
}

Result<Array> convert(const Array &array, DataType type) {
  if (array.type == type)
    return array;
  Array result{type, array.shape, {}};
  result.bytes.resize(array.bytes.size() / sizeOf(array.type) * sizeOf(type));
  PHASEC_TRY(visit(array.type, [&](auto from) {
    return visit(type, [&](auto to) {
      return convertElements<decltype(from), decltype(to)>(array, result);
    });
  }));
  return result;
}

} // namespace phasec::runtime
