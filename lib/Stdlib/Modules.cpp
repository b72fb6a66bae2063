// Holds the text that Embed.cmake collects.

#include "phasec/Stdlib/Modules.h"

using namespace phasec;

std::span<const stdlib::Module> stdlib::modules() {
  static constexpr Module all[] = {
#include "Modules.inc"
  };
  return all;
}

std::span<const stdlib::Module> stdlib::version1Modules() {
  static constexpr Module all[] = {
#include "Version1.inc"
  };
  return all;
}
