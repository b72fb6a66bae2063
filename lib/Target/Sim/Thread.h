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
  StoreMatrix,
  Mma,
  /// One step of wgmma. Each warp of the group does its own sixteen rows.
  GroupMma
};

enum class Touch : uint32_t { Load, Store, Atomic };

/// What a pointer is derived from: a parameter's number, or one of these.
inline constexpr int32_t sharedOrigin = -1, unknownOrigin = -2;

/// The words of a GroupMma: operand A, B's descriptor, the number of 8-column
/// tiles, whether to add to the sums, and the sums.
inline constexpr unsigned groupDescriptor = 4, groupTiles = 6, groupAdds = 7,
                          groupSums = 8;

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
  /// Queues an asynchronous copy of 16 bytes, or with null ends a group of
  /// them.
  void (*queueCopy)(Thread *, std::byte *to, const std::byte *from);
  /// Completes all groups of copies but the last `pending`.
  void (*awaitCopies)(Thread *, uint32_t pending);
  /// Whether the operands of a matrix product are `bf16`, and not `f16`.
  uint32_t isBrain;
  uint32_t words[groupSums + 128];
};

using Entry = void (*)(Thread *);

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_THREAD_H
