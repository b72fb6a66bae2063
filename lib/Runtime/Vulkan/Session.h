// All that a `VulkanDevice` and its code share.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_SESSION_H
#define PHASEC_LIB_RUNTIME_VULKAN_SESSION_H

#include "Buffers.h"
#include "Timestamps.h"

namespace phasec::runtime::vulkan {

class Session {
public:
  /// Takes a connection whose device is open.
  static Result<std::unique_ptr<Session>> start(Connection connection);
  Session(Connection connection, Owned<VkCommandPool> pool);
  ~Session() { (void)queue.finish(); }

  const Connection gpu;
  Buffers buffers;
  Owned<VkPipelineLayout> layout;
  Queue queue;
  /// For `stamp`, and for `time`, which may be called between two of those.
  Timestamps stamps, stopwatch;

  /// Data passes through this on its way to or from the host. The host may
  /// write to it once `stagedUntil` submissions are done.
  static constexpr uint64_t stagingBytes = 16 << 20;
  Buffers::Block staging;
  uint64_t stagedUntil = 0;
  /// For `Buffers::clear`, and for `abi::FurtherParameters`.
  std::byte *zeros = nullptr;
  Region parameters;
};

/// Runs a shader as one subgroup, with one parameter, and waits.
Status runSubgroup(Session &session, const Binary &shader, int64_t width,
                   Region parameter);

/// Whether cooperative matrices have their elements where `simt.mma` does,
/// and the device `hasIeeeRounding`.
Result<bool> probeMatrices(Session &session);
/// The shader that it runs.
Binary writeMatrixProbe();

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_SESSION_H
