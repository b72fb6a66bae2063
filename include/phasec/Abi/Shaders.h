// How the runtime calls a Vulkan compute shader.

#ifndef PHASEC_ABI_SHADERS_H
#define PHASEC_ABI_SHADERS_H

#include <cstdint>

namespace phasec::abi {

/// A shader's push constants are 64-bit words: the 128 bytes that every device
/// has. `PushWord` gives their places.
inline constexpr uint32_t pushWords = 16;

enum PushWord : uint8_t {
  /// The address of the parameters for which there is no room here.
  FurtherParameters,
  /// Each parameter is the address of a tensor.
  FirstParameter
};

inline constexpr uint32_t pushedParameters = pushWords - FirstParameter;

/// The number of a specialisation constant, which is false unless it is set.
/// It says that a subgroup's threads always run in step, so that its barriers
/// need only order memory.
inline constexpr uint32_t runsInStepConstant = 0;

/// The most shared memory that a shader takes beyond its kernel's, for the
/// votes of a block. Only kernels with matrix ops have those.
inline constexpr int64_t voteBytes = 256;

} // namespace phasec::abi

#endif // PHASEC_ABI_SHADERS_H
