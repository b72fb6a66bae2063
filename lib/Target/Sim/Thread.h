// The interface between a retargeted kernel and the simulator.

#ifndef PHASEC_LIB_TARGET_SIM_THREAD_H
#define PHASEC_LIB_TARGET_SIM_THREAD_H

#include <cstddef>
#include <cstdint>

namespace phasec::target::sim {

inline constexpr unsigned warpSize = 32;

/// What threads do together: a block's for the barriers, else a warp's.
enum class Collective : uint32_t {
  Barrier,
  BarrierOr,
  WarpBarrier,
  ShuffleIndex,
  ShuffleButterfly,
  ShuffleUp,
  ShuffleDown,
  VoteAny,
  VoteAll,
  VoteBallot,
  LoadMatrix,
  LoadMatrixTransposed,
  Mma
};

enum class Touch : uint32_t { Load, Store, Atomic };

/// What a pointer is derived from: a parameter's number, or one of these.
inline constexpr int32_t sharedOrigin = -1, unknownOrigin = -2;

/// A kernel's only argument. It reads these fields at their offsets.
struct Thread {
  uint32_t index, lane, threads, block, blocks;
  void *const *parameters;
  std::byte *shared;

  /// Called before each access to memory; it does not return from a bad one.
  void (*check)(Thread *, const std::byte *address, uint64_t bytes,
                uint32_t alignment, Touch touch, int32_t origin);
  /// Waits for the other threads at one `site` of the kernel. The operands are
  /// in `words`, and are replaced by `results` words.
  void (*meet)(Thread *, Collective collective, uint32_t site,
               uint32_t results);
  uint32_t words[10];
};

using Entry = void (*)(Thread *);

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_THREAD_H
