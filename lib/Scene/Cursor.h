// Reading a binary file from front to back.

#ifndef PHASEC_LIB_SCENE_CURSOR_H
#define PHASEC_LIB_SCENE_CURSOR_H

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace phasec::scene {

/// Reads little-endian values. Past the end it gives zeros, and remembers.
class Cursor {
public:
  explicit Cursor(std::string_view bytes) : rest(bytes) {}

  bool overran() const { return failed; }

  void skip(uint64_t count, size_t size) {
    failed |= count > rest.size() / size;
    rest.remove_prefix(failed ? rest.size() : count * size);
  }
  template <typename T>
  T take() {
    T value = {};
    if (rest.size() >= sizeof value)
      std::memcpy(&value, rest.data(), sizeof value);
    skip(1, sizeof value);
    return value;
  }
  std::vector<double> numbers(size_t count) {
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return take<double>(); });
    return values;
  }
  /// Up to a zero byte.
  std::string text() {
    std::string value(rest.substr(0, rest.find('\0')));
    skip(value.size() + 1, 1);
    return value;
  }

private:
  std::string_view rest;
  bool failed = false;
};

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_CURSOR_H
