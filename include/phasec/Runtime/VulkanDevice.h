// The device that runs compute shaders on any vendor's GPU, through Vulkan.

#ifndef PHASEC_RUNTIME_VULKANDEVICE_H
#define PHASEC_RUNTIME_VULKANDEVICE_H

#include "phasec/Runtime/Device.h"

#include <deque>

struct phasec_vulkan; // NOLINT(readability-identifier-naming): a C name

namespace phasec::runtime {

namespace vulkan {
class Session;
} // namespace vulkan

/// Its addresses are buffer device addresses.
class VulkanDevice final : public Device {
public:
  /// Opens the best device that has all that shaders need: a separate GPU
  /// before an integrated one, and last an implementation on the CPU.
  static Result<std::unique_ptr<VulkanDevice>> open();
  /// The same, but never on the CPU. Gives null if there is no GPU at all, and
  /// fails if there is one that cannot be used.
  static Result<std::unique_ptr<VulkanDevice>> openGpu();
  /// Says on standard error why the CPU is chosen, after `openGpu` has failed.
  static void explainCpu(const std::string &reason);
  /// Works with the caller's `VkDevice` and `VkQueue`.
  static Result<std::unique_ptr<VulkanDevice>>
  attach(const phasec_vulkan &caller);

  VulkanDevice(Info info, std::unique_ptr<vulkan::Session> session);
  ~VulkanDevice() override;

  /// Compiles a shader, and gives it with the driver's pipeline cache. Any
  /// thread may call this.
  Result<std::string> assemble(const Binary &spirv) const;
  /// Whether it can run a kernel's shader, which is for `machine`.
  Status checkSuits(const Kernel &kernel, const Binary &binary,
                    const TargetInfo &machine) const;
  /// Takes SPIR-V, or what `assemble` gave, for each kernel.
  Result<std::unique_ptr<Code>> load(const Plan &plan,
                                     std::span<const Binary> binaries,
                                     const TargetInfo &machine);

  /// Until this is given null, work is recorded into the caller's
  /// `VkCommandBuffer` and not run.
  Status setCommandBuffer(void *commands);
  /// Lets kernels use the caller's `VkBuffer`, and gives its address.
  Result<std::byte *> borrow(void *buffer, uint64_t bytes);
  /// Waits, and forgets the buffer that `borrow` gave this address for.
  Status giveBack(const void *address);

  void leave() override;
  bool isCapturing() override;
  bool canReach(const void *address) override;
  Status upload(Region to, const void *from) override;
  Status download(void *to, Region from) override;
  Status copy(Region to, const std::byte *from) override;
  Status clear(Region region) override;
  Status store(std::byte *address, uint32_t word) override;
  Status synchronize() override;
  Status throttle(unsigned depth) override;
  Result<double> time(const std::function<Status()> &work) override;
  Status stamp() override;
  Result<std::vector<double>> takeStamps() override;

private:
  Result<std::byte *> acquire(uint64_t bytes) override;
  void release(std::byte *address, uint64_t bytes) override;
  uint64_t freeBytes() override;

  std::unique_ptr<vulkan::Session> session;
  /// The marks of `throttle` that have not been waited for, oldest first.
  std::deque<uint64_t> marks;
};

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_VULKANDEVICE_H
