// What the ops of a subgroup compute.
//
// Matrices are made of 8 by 8 blocks. Of each block, a lane holds two adjacent
// elements: in row lane / 4, from column 2 * (lane % 4).

#include "Subgroup.h"

#include <bit>
#include <cstring>

namespace phasec::target::sim {
namespace {

/// From the low 16 bits. Without F16C, a cast would be a library call.
float widen(uint32_t half, bool isBf16) {
  if (isBf16)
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

/// It may be outside the subgroup.
uint32_t sourceLane(Collective kind, uint32_t lane, uint32_t operand) {
  return kind == Collective::ShuffleIndex ? operand
         : kind == Collective::ShuffleXor ? lane ^ operand
         : kind == Collective::ShuffleUp  ? lane - operand
                                          : lane + operand;
}

/// Of a product: 16 rows by up to 16 inputs, and those by 8 outputs.
using LeftMatrix = float[16][16];
using RightMatrix = float[16][8];

void gatherLeft(Subgroup lanes, LeftMatrix &a) {
  const MatrixOperands &op = lanes[0]->matrix;
  for (const Thread *thread : lanes)
    for (unsigned i = 0; i < op.depth / 2; ++i)
      a[thread->lane / 4 + i / 2 % 2 * 8]
       [thread->lane % 4 * 2 + i / 4 * 8 + i % 2] =
           widen(thread->words[leftWord + i / 2] >> i % 2 * 16, op.isBf16);
}

void addProduct(Subgroup lanes, const LeftMatrix &a, const RightMatrix &b,
                unsigned tile) {
  const MatrixOperands &op = lanes[0]->matrix;
  auto word = [&](unsigned m, unsigned n) -> uint32_t & {
    return lanes[m % 8 * 4 + n / 2]
        ->words[sumsWord + 4 * tile + m / 8 * 2 + n % 2];
  };
  for (unsigned m = 0; m < 16; ++m) {
    float sums[8];
    for (unsigned n = 0; n < 8; ++n)
      sums[n] = op.adds ? std::bit_cast<float>(word(m, n)) : 0;
    for (unsigned k = 0; k < op.depth; ++k)
      for (unsigned n = 0; n < 8; ++n)
        sums[n] += a[m][k] * b[k][n];
    for (unsigned n = 0; n < 8; ++n)
      word(m, n) = std::bit_cast<uint32_t>(sums[n]);
  }
}

} // namespace

void shuffle(Subgroup lanes, Collective kind) {
  for (Thread *thread : lanes) {
    uint32_t source =
        sourceLane(kind, thread->lane, thread->source % lanes.size());
    thread->result = (source < lanes.size() ? lanes[source] : thread)->value;
  }
}

void vote(Subgroup lanes, Collective kind) {
  uint32_t ballot = 0;
  for (const Thread *thread : lanes)
    ballot |= thread->value << thread->lane;
  for (Thread *thread : lanes)
    thread->result = kind == Collective::Ballot ? ballot : ballot != 0;
}

void loadMatrices(Subgroup lanes) {
  uint16_t blocks[4][8][8];
  for (const Thread *thread : lanes)
    std::memcpy(blocks[thread->lane / 8][thread->lane % 8],
                thread->matrix.address, 16);
  for (Thread *thread : lanes) {
    unsigned row = thread->lane / 4, column = thread->lane % 4 * 2;
    for (unsigned i = 0; i < 4; ++i) {
      auto element = [&](unsigned at) -> uint32_t {
        return thread->matrix.transposed ? blocks[i][at][row]
                                         : blocks[i][row][at];
      };
      thread->words[i] = element(column) | element(column + 1) << 16;
    }
  }
}

void storeMatrices(Subgroup lanes) {
  for (const Thread *thread : lanes)
    for (unsigned i = 0; i < 4; ++i)
      std::memcpy(lanes[8 * i + thread->lane / 4]->matrix.address +
                      thread->lane % 4 * 4,
                  &thread->words[i], 4);
}

void multiplyMatrices(Subgroup lanes) {
  const MatrixOperands &op = lanes[0]->matrix;
  LeftMatrix a;
  RightMatrix b;
  gatherLeft(lanes, a);
  for (const Thread *thread : lanes)
    for (unsigned i = 0; i < op.depth / 4; ++i)
      b[thread->lane % 4 * 2 + i / 2 * 8 + i % 2][thread->lane / 4] =
          widen(thread->words[rightWord + i / 2] >> i % 2 * 16, op.isBf16);
  addProduct(lanes, a, b, 0);
}

void multiplyGroup(Subgroup lanes) {
  const MatrixOperands &op = lanes[0]->matrix;
  LeftMatrix a;
  gatherLeft(lanes, a);
  for (unsigned tile = 0; tile < op.tiles; ++tile) {
    uint16_t blocks[2][8][8];
    for (size_t half : {0, 1})
      std::memcpy(blocks[half],
                  op.address + size_t(tile) * op.alongOutputs +
                      half * op.alongInputs,
                  sizeof(blocks[half]));
    RightMatrix b;
    for (unsigned k = 0; k < 16; ++k)
      for (unsigned n = 0; n < 8; ++n)
        b[k][n] = widen(op.transposed ? blocks[k / 8][k % 8][n]
                                      : blocks[k / 8][n][k % 8],
                        op.isBf16);
    addProduct(lanes, a, b, tile);
  }
}

} // namespace phasec::target::sim
