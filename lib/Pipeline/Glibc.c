// Debian 12's LLVM and C++ library call one function that glibc gained in 2.36.
// With this one in its place, phasec also loads on Ubuntu 22.04.

#include <stdint.h>
#include <sys/random.h>
#include <time.h>

// NOLINTNEXTLINE(readability-identifier-naming): glibc's name
__attribute__((visibility("hidden"))) uint32_t arc4random(void) {
  // It names temporary files, whose makers try again if a name is taken.
  uint32_t bits = 0;
  return getentropy(&bits, sizeof(bits)) ? (uint32_t)clock() : bits;
}
