// What a warp's collective instructions compute, as the PTX ISA defines them.

#ifndef PHASEC_LIB_TARGET_SIM_WARP_H
#define PHASEC_LIB_TARGET_SIM_WARP_H

#include "Thread.h"

#include <array>
#include <cstring>

namespace phasec::target::sim {

using Warp = std::array<Thread *, warpSize>;

// Each takes the lanes' operands from their words, in the order of LLVM's
// intrinsic, and leaves the results there.

void shuffle(const Warp &warp, Collective kind);
void vote(const Warp &warp, Collective kind);
/// `ldmatrix` of 8 by 8 matrices of 16 bits.
void loadMatrices(const Warp &warp, unsigned count, bool transposed);
/// `stmatrix` of four of them.
void storeMatrices(const Warp &warp);
/// `mma.sync.m16n8k16` of f16 or bf16, adding to f32.
void multiplyMatrices(const Warp &warp);

/// False if the descriptor does not lie in shared memory.
bool multiplyGroup(const Warp &warp, const std::byte *shared, size_t bytes);

/// The address that a lane gives to `ldmatrix` or `stmatrix`.
inline std::byte *rowAddress(const Thread &thread) {
  std::byte *address;
  std::memcpy(static_cast<void *>(&address), thread.words, sizeof(address));
  return address;
}

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_WARP_H
