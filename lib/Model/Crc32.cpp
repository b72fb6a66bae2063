// CRC-32, eight bytes at a time.

#include "Crc32.h"

#include <array>
#include <cstdio>
#include <cstring>

namespace phasec::model {

/// Row `k` has the remainder of each byte when `k` zero bytes follow it.
static constexpr auto crcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> rows{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t value = byte;
    for (auto &row : rows) {
      for (int bit = 0; bit < 8; ++bit)
        value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
      row[byte] = value;
    }
  }
  return rows;
}();

Crc32 &Crc32::add(std::span<const std::byte> bytes) {
  uint32_t value = remainder;
  for (uint64_t word; bytes.size() >= sizeof(word);
       bytes = bytes.subspan(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    word ^= value;
    value = 0;
    for (size_t i = 0; i < sizeof(word); ++i)
      value ^= crcTables[7 - i][word >> 8 * i & 0xff];
  }
  for (std::byte byte : bytes)
    value = value >> 8 ^ crcTables[0][(value ^ uint32_t(byte)) & 0xff];
  remainder = value;
  return *this;
}

std::string Crc32::text() const {
  char digits[9];
  std::snprintf(digits, sizeof(digits), "%08x", ~remainder);
  return digits;
}

} // namespace phasec::model
