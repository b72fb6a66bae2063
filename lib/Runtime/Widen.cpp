// The types of numbers that files hold, and an `Array` does not.

#include "Widen.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace phasec::runtime {
namespace {

template <typename T>
long double decodeAs(const char *element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

/// The upper half of an f32.
long double decodeBf16(const char *element) {
  return std::bit_cast<float>(uint32_t(decodeAs<uint16_t>(element)) << 16);
}

/// The upper half of an f16.
long double decodeE5m2(const char *element) {
  return float(std::bit_cast<_Float16>(uint16_t(uint8_t(*element) << 8)));
}

/// It has no infinities, and one NaN of each sign.
long double decodeE4m3(const char *element) {
  int exponent = *element >> 3 & 15, fraction = *element & 7;
  double magnitude = exponent == 15 && fraction == 7 ? NAN
                     : exponent ? std::ldexp(8 + fraction, exponent - 10)
                                : std::ldexp(fraction, -9);
  return *element & 0x80 ? -magnitude : magnitude;
}

constexpr ForeignType foreignTypes[] = {
    {"i1", "I8", 1, DataType::I32, decodeAs<int8_t>},
    {"i2", "I16", 2, DataType::I32, decodeAs<int16_t>},
    {"u2", "U16", 2, DataType::I32, decodeAs<uint16_t>},
    {"u8", "U64", 8, DataType::I64, decodeAs<uint64_t>},
    {"", "F8_E4M3", 1, DataType::F32, decodeE4m3},
    {"", "F8_E5M2", 1, DataType::F32, decodeE5m2},
    {"", "BF16", 2, DataType::F32, decodeBf16},
    {"f16", "", sizeof(long double), DataType::F64, decodeAs<long double>}};

} // namespace

const ForeignType *findForeignType(std::string_view name) {
  for (const ForeignType &type : foreignTypes)
    if (!name.empty() && (name == type.npyCode || name == type.safetensorsName))
      return &type;
  return nullptr;
}

Result<Array> widen(const ForeignType &type, std::vector<int64_t> shape,
                    std::string_view data, bool isBigEndian) {
  size_t count = data.size() / type.size;
  if (byteSize(DataType::U8, shape) != count || data.size() % type.size)
    return error("it is truncated or damaged: ", data.size(),
                 " bytes of data do not make its shape");
  Array array{type.wider, std::move(shape),
              std::vector<std::byte>(count * sizeOf(type.wider))};
  for (size_t i = 0; i < count; ++i) {
    std::array<char, sizeof(long double)> element;
    data.copy(element.data(), type.size, i * type.size);
    if (isBigEndian)
      std::reverse(element.begin(), element.begin() + type.size);
    long double value = type.decode(element.data());
    if (type.wider == DataType::F32)
      array.as<float>()[i] = value;
    else if (type.wider == DataType::F64)
      array.as<double>()[i] = value;
    else if (type.wider == DataType::I32)
      array.as<int32_t>()[i] = value;
    else if (value <= INT64_MAX)
      array.as<int64_t>()[i] = value;
    else
      return error("element ", i, " is ", value, ", which i64 cannot hold");
  }
  return array;
}

} // namespace phasec::runtime
