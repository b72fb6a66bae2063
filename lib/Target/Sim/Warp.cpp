// What a warp's collective instructions compute, as the PTX ISA defines them.
//
// Matrices are made of 8 by 8 blocks. Of each block, a lane holds two adjacent
// elements: in row lane / 4, from column 2 * (lane % 4).

#include "Warp.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace phasec::target::sim {
namespace {

/// From the low 16 bits. Without F16C, a cast would be a library call.
float widen(const Warp &warp, uint32_t half) {
  if (warp[0]->isBrain)
    return std::bit_cast<float>(half << 16);
  uint32_t magnitude = half & 0x7fff, bits;
  if (magnitude < 0x0400)
    bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  else if (magnitude < 0x7c00)
    bits = (magnitude << 13) + ((127 - 15) << 23);
  else
    bits = (magnitude << 13) | 0x7f800000;
  return std::bit_cast<float>(bits | (half & 0x8000) << 16);
}

int sourceLane(Collective kind, int lane, uint32_t operand, uint32_t bounds) {
  int offset = operand & 31, segment = (bounds >> 8) & 31;
  int limit = (lane & segment) | (bounds & 31 & ~segment);
  if (kind == Collective::ShuffleUp)
    return lane - offset >= limit ? lane - offset : lane;
  int source = (lane & segment) | (offset & ~segment);
  if (kind == Collective::ShuffleDown)
    source = lane + offset;
  else if (kind == Collective::ShuffleButterfly)
    source = lane ^ offset;
  return source <= limit ? source : lane;
}

} // namespace

void shuffle(const Warp &warp, Collective kind) {
  for (Thread *thread : warp) {
    uint32_t *words = thread->words;
    words[0] =
        warp[sourceLane(kind, thread->lane, words[2], words[3])]->words[1];
  }
}

void vote(const Warp &warp, Collective kind) {
  uint32_t result = 0;
  for (Thread *thread : warp)
    result |= thread->words[1] << thread->lane;
  if (kind == Collective::VoteAny)
    result = result != 0;
  else if (kind == Collective::VoteAll)
    result = result == UINT32_MAX;
  for (Thread *thread : warp)
    thread->words[0] = result;
}

void loadMatrices(const Warp &warp, unsigned count, bool transposed) {
  uint16_t blocks[4][8][8];
  for (unsigned lane = 0; lane < 8 * count; ++lane)
    std::memcpy(blocks[lane / 8][lane % 8], rowAddress(*warp[lane]), 16);
  for (Thread *thread : warp) {
    unsigned row = thread->lane / 4, column = thread->lane % 4 * 2;
    for (unsigned i = 0; i < count; ++i) {
      auto element = [&](unsigned at) -> uint32_t {
        return transposed ? blocks[i][at][row] : blocks[i][row][at];
      };
      thread->words[i] = element(column) | element(column + 1) << 16;
    }
  }
}

void storeMatrices(const Warp &warp) {
  // The address takes two words.
  for (Thread *thread : warp)
    for (unsigned i = 0; i < 4; ++i)
      std::memcpy(rowAddress(*warp[8 * i + thread->lane / 4]) +
                      thread->lane % 4 * 4,
                  &thread->words[2 + i], 4);
}

void multiplyMatrices(const Warp &warp) {
  // Words 0 to 3 are A's blocks, by columns; 4 and 5 are those of B's
  // transpose; 6 to 9 are C's two, an element a word.
  float a[16][16], b[16][8], c[16][8];
  for (Thread *thread : warp) {
    unsigned row = thread->lane / 4, column = thread->lane % 4 * 2;
    const uint32_t *words = thread->words;
    for (unsigned e = 0; e < 2; ++e) {
      for (unsigned i = 0; i < 4; ++i)
        a[row + i % 2 * 8][column + i / 2 * 8 + e] =
            widen(warp, words[i] >> 16 * e);
      for (unsigned i = 0; i < 2; ++i) {
        b[column + i * 8 + e][row] = widen(warp, words[4 + i] >> 16 * e);
        c[row + i * 8][column + e] = std::bit_cast<float>(words[6 + 2 * i + e]);
      }
    }
  }
  for (unsigned m = 0; m < 16; ++m)
    for (unsigned k = 0; k < 16; ++k)
      for (unsigned n = 0; n < 8; ++n)
        c[m][n] += a[m][k] * b[k][n];
  for (Thread *thread : warp) {
    unsigned row = thread->lane / 4, column = thread->lane % 4 * 2;
    for (unsigned i = 0; i < 4; ++i)
      thread->words[i] =
          std::bit_cast<uint32_t>(c[row + i / 2 * 8][column + i % 2]);
  }
}

bool multiplyGroup(const Warp &warp, const std::byte *shared, size_t bytes) {
  // Only B with its inputs contiguous and no swizzle. The descriptor has the
  // low 18 bits of its address, and the distances between its blocks.
  const uint32_t *first = warp[0]->words;
  auto field = [](uint32_t word) { return (word & 0x3fff) * 16; };
  size_t start =
      (field(first[groupDescriptor]) - reinterpret_cast<uintptr_t>(shared)) %
      (1 << 18);
  size_t alongInputs = field(first[groupDescriptor] >> 16);
  size_t alongOutputs = field(first[groupDescriptor + 1]);
  unsigned tiles = first[groupTiles];
  if (start + alongInputs + (tiles - 1) * alongOutputs + 128 > bytes)
    return false;

  float a[16][16];
  for (Thread *thread : warp)
    for (unsigned i = 0; i < 8; ++i)
      a[thread->lane / 4 + i / 2 % 2 * 8]
       [thread->lane % 4 * 2 + i / 4 * 8 + i % 2] =
           widen(warp, thread->words[i / 2] >> i % 2 * 16);
  for (unsigned n = 0; n < 8 * tiles; ++n) {
    uint16_t halves[16];
    const std::byte *row = shared + start + n / 8 * alongOutputs + n % 8 * 16;
    std::memcpy(halves, row, 16);
    std::memcpy(halves + 8, row + alongInputs, 16);
    float b[16];
    std::ranges::transform(halves, b,
                           [&](uint16_t half) { return widen(warp, half); });
    for (unsigned m = 0; m < 16; ++m) {
      uint32_t *words = warp[m % 8 * 4 + n % 8 / 2]->words;
      uint32_t &word = words[groupSums + n / 8 * 4 + m / 8 * 2 + n % 2];
      float sum = words[groupAdds] ? std::bit_cast<float>(word) : 0;
      word = std::bit_cast<uint32_t>(std::inner_product(b, b + 16, a[m], sum));
    }
  }
  return true;
}

} // namespace phasec::target::sim
