// What one of Vulkan's physical devices is, and whether it can run shaders.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_ADAPTER_H
#define PHASEC_LIB_RUNTIME_VULKAN_ADAPTER_H

#include "Features.h"
#include "phasec/Runtime/Device.h"

namespace phasec::runtime::vulkan {

struct Adapter {
  Adapter(const Loader &loader, VkPhysicalDevice physical);

  const char *name() const { return properties.deviceName; }
  bool isCpu() const {
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  }
  /// Names all that it lacks.
  Status checkSuits() const;
  /// Whether it can run subgroups of this width, and at most how many a block.
  bool hasWidth(int64_t width) const;
  int64_t mostSubgroups(int64_t width) const;
  /// The size of the heap that tensors are in.
  uint64_t heapBytes() const { return memory.memoryHeaps[heap].size; }
  uint64_t largestBuffer() const {
    return std::min(v11.maxMemoryAllocationSize, v13.maxBufferSize);
  }
  /// Whether it has all that `TargetInfo::vulkanWithMatrices` needs, but for
  /// the layout of the matrices, which only `probeMatrices` can tell.
  bool mayHaveMatrices() const;
  /// For one that suits.
  Device::Info describe(bool hasMatrices) const;

  VkPhysicalDevice physical;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceVulkan11Properties v11{};
  VkPhysicalDeviceVulkan12Properties v12{.driverID = VK_DRIVER_ID_MAX_ENUM};
  VkPhysicalDeviceVulkan13Properties v13{};
  /// Zeros if the driver does not say.
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV multiprocessors{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t heap = 0;
  std::vector<VkQueueFamilyProperties> families;
  /// The first that can compute.
  uint32_t queueFamily = 0;
  Extensions extensions;
  Features features;
  /// Of the cooperative matrices that multiply `f16` into `f32`.
  std::vector<MatrixShape> shapes;
};

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_ADAPTER_H
