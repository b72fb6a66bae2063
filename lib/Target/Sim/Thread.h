// A simulated thread, as its kernel and its subgroup see it.

#ifndef PHASEC_LIB_TARGET_SIM_THREAD_H
#define PHASEC_LIB_TARGET_SIM_THREAD_H

#include "phasec/Target/Simulator.h"

#include <cstddef>
#include <cstdint>
#include <string>

namespace phasec::target::sim {

/// What threads do together: a block's for the first two, else a subgroup's.
enum class Collective : uint8_t {
  BlockBarrier,
  BlockAny,
  SubgroupBarrier,
  SubgroupAny,
  Ballot,
  ShuffleIndex,
  ShuffleXor,
  ShuffleUp,
  ShuffleDown,
  LoadMatrix,
  StoreMatrix,
  Mma,
  /// Sixteen inputs of a group's product. Each subgroup does its own rows.
  GroupMma,
  AwaitSignal
};

enum class Touch : uint32_t { Load, Store, Atomic };

/// What a pointer is derived from: a parameter's number, or one of these.
inline constexpr int32_t sharedOrigin = -1, unknownOrigin = -2;

/// The operands and attributes of a matrix op that are not in the words.
struct MatrixOperands {
  /// A lane's row, or the right matrix of a group's product.
  std::byte *address = nullptr;
  uint32_t depth = 16, tiles = 1, alongInputs = 0, alongOutputs = 0;
  bool transposed = false, isBf16 = false, adds = true;
};

struct Thread {
  /// First, where the kernel expects them.
  uint32_t words[exchangeWords];
  void *const *parameters;
  uint32_t index, lane;
  /// The operands of a vote or a shuffle, and what it gives.
  uint32_t value, source, result;
  MatrixOperands matrix;
};

using Entry = void (*)(Thread *);

/// A function that kernels call.
struct Export {
  template <typename Result, typename... Arguments>
  Export(const char *name, Result (*function)(Arguments...))
      : symbol(std::string(symbolPrefix) + name),
        address(reinterpret_cast<void *>(function)) {}

  std::string symbol;
  void *address;
};

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_THREAD_H
