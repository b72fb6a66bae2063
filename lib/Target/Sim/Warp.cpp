// What a warp's collective instructions compute, as the PTX ISA defines them.
//
// Matrices are made of 8 by 8 blocks. Of each block, a lane holds two adjacent
// elements: in row lane / 4, from column 2 * (lane % 4).

#include "Warp.h"

#include <bit>

namespace phasec::target::sim {
namespace {

/// From the low 16 bits. Without F16C, a cast would be a library call.
float widen(uint32_t half) {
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

void multiplyMatrices(const Warp &warp) {
  // Words 0 to 3 are A's blocks, by columns; 4 and 5 are those of B's
  // transpose; 6 to 9 are C's two, an element a word.
  float a[16][16], b[16][8], c[16][8];
  for (Thread *thread : warp) {
    unsigned row = thread->lane / 4, column = thread->lane % 4 * 2;
    const uint32_t *words = thread->words;
    for (unsigned e = 0; e < 2; ++e) {
      for (unsigned i = 0; i < 4; ++i)
        a[row + i % 2 * 8][column + i / 2 * 8 + e] = widen(words[i] >> 16 * e);
      for (unsigned i = 0; i < 2; ++i) {
        b[column + i * 8 + e][row] = widen(words[4 + i] >> 16 * e);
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

} // namespace phasec::target::sim
