// The CRC-32 of zlib, which the runtime does not link.

#ifndef PHASEC_LIB_MODEL_CRC32_H
#define PHASEC_LIB_MODEL_CRC32_H

#include <cstdint>
#include <span>
#include <string>

namespace phasec::model {

class Crc32 {
public:
  Crc32 &add(std::span<const std::byte> bytes);
  Crc32 &add(std::string_view text) {
    return add(std::as_bytes(std::span(text)));
  }
  /// Eight hexadecimal digits.
  std::string text() const;

private:
  uint32_t remainder = ~0U;
};

} // namespace phasec::model

#endif // PHASEC_LIB_MODEL_CRC32_H
