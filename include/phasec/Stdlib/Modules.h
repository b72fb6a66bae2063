// The standard library's source text, which is built into the binary.

#ifndef PHASEC_STDLIB_MODULES_H
#define PHASEC_STDLIB_MODULES_H

#include <span>
#include <string_view>

namespace phasec::stdlib {

struct Module {
  std::string_view name;
  std::string_view text;
};

/// One for each `.phase` file in lib/Stdlib.
std::span<const Module> modules();

/// The library that model files of version 1 were made with.
std::span<const Module> version1Modules();

} // namespace phasec::stdlib

#endif // PHASEC_STDLIB_MODULES_H
