// The simt ops on numbers that the host has no instruction for.
//
// Approximate functions have errors of the size that PTX allows. The hardware
// interpolates in tables, so it is exact where they begin: at powers of two, at
// whole exponents and at an angle of zero.

#include "Arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace phasec::target::sim {
namespace {

bool isPowerOfTwo(float x) { return !(std::bit_cast<uint32_t>(x) & 0x7fffff); }

/// `size`, with a sign that is a hash of the operand.
float errorAt(float x, float size, bool isExact) {
  auto bits = std::bit_cast<uint32_t>(x);
  uint32_t hash = (bits ^ bits >> 15) * 0x9e3779b9;
  return isExact ? 0 : hash >> 31 ? -size : size;
}

/// Rounding it is already half of the error allowed, and is what takes 41 / 41
/// below 1.
float approximateReciprocal(float x) { return 1 / x; }
float approximateQuotient(float x, float y) { return x * (1 / y); }

/// Within 2^-23 of the root, once it is rounded.
template <bool IsInverse>
float approximateRoot(float x) {
  double exact = std::sqrt(double(x));
  return static_cast<float>((IsInverse ? 1 / exact : exact) *
                            (1.0 + errorAt(x, 0x1p-24, isPowerOfTwo(x))));
}

/// Within two units in the last place.
float approximateExp2(float x) {
  float exact = std::exp2(x);
  float off = std::fma(exact, errorAt(x, 0x1p-24, x == std::floor(x)), exact);
  return std::isnan(off) ? exact : off;
}

/// Within 2^-22 near 1, and elsewhere within that part of the result.
float approximateLog2(float x) {
  float exact = std::log2(x);
  float size = std::fmin(std::fmax(std::abs(exact), 1.0F), 128.0F);
  return std::fma(size, errorAt(x, 0x1p-23, isPowerOfTwo(x)), exact);
}

/// Within 2^-20.9.
template <bool IsCosine>
float approximateWave(float x) {
  float exact = IsCosine ? std::cos(x) : std::sin(x);
  return std::clamp(exact + errorAt(x, 0x1.8p-22, x == 0), -1.0F, 1.0F);
}

template <typename Integer>
Integer saturate(float x) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(x) ? 0
                       : static_cast<Integer>(std::clamp<double>(
                             x, Limits::min(), Limits::max()));
}

uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selector) {
  uint64_t bytes = low | uint64_t(high) << 32;
  uint32_t result = 0;
  for (unsigned at = 0; at < 4; ++at) {
    uint32_t digit = selector >> 4 * at, byte = bytes >> 8 * (digit & 7) & 0xff;
    result |= (digit & 8 ? (byte >> 7) * 0xff : byte) << 8 * at;
  }
  return result;
}

} // namespace

std::vector<Export> arithmeticFunctions() {
  return {{"approximate.exp2", approximateExp2},
          {"approximate.log2", approximateLog2},
          {"approximate.sin", approximateWave<false>},
          {"approximate.cos", approximateWave<true>},
          {"approximate.sqrt", approximateRoot<false>},
          {"approximate.rsqrt", approximateRoot<true>},
          {"approximate.reciprocal", approximateReciprocal},
          {"divide", approximateQuotient},
          {"to_integer.signed", saturate<int32_t>},
          {"to_integer.unsigned", saturate<uint32_t>},
          {"permute", permuteBytes}};
}

} // namespace phasec::target::sim
