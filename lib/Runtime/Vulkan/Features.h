// The features of Vulkan that shaders need, and those that they can use.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_FEATURES_H
#define PHASEC_LIB_RUNTIME_VULKAN_FEATURES_H

#include "Loader.h"

#include <set>

namespace phasec::runtime::vulkan {

using Extensions = std::set<std::string, std::less<>>;

/// The features that a device has, or that are enabled on it.
class Features {
public:
  static Features of(const Loader &loader, VkPhysicalDevice physical,
                     const Extensions &extensions);
  static Features enabledBy(const VkDeviceCreateInfo &creation);

  /// The names of those that every shader needs and that are not here, each
  /// with its extension; empty if there are none.
  std::string listMissing() const;
  /// The same for what one shader needs, by its SPIR-V capabilities.
  std::string listMissing(const std::set<uint32_t> &capabilities) const;

  bool hasFloatAtomics() const { return atomics.shaderBufferFloat32AtomicAdd; }
  bool hasMatrices() const { return matrices.has[0] && hasFloat16(); }
  bool hasFloat16() const { return v12.shaderFloat16; }
  bool hasFloat64() const { return v10.features.shaderFloat64; }
  bool hasSharedViews() const {
    return views.workgroupMemoryExplicitLayout &&
           views.workgroupMemoryExplicitLayout16BitAccess;
  }
  bool hasStatistics() const { return statistics.pipelineExecutableInfo; }

  /// Makes a device on which those that shaders can use are enabled.
  Result<VkDevice> createDevice(const Loader &loader, VkPhysicalDevice physical,
                                uint32_t queueFamily) const;

private:
  /// The features of an extension that is newer than Debian 12's headers.
  struct Newer {
    uint32_t type;
    void *next = nullptr;
    VkBool32 has[2] = {};
  };
  struct Feature {
    const char *name;
    VkBool32 &value;
    /// Null if it is in Vulkan 1.3.
    const char *extension = nullptr;
    /// If only some shaders need it, the capability that they declare.
    uint32_t capability = 0;
  };

  std::vector<Feature> list();
  /// Links the structures, but for those of other extensions.
  VkPhysicalDeviceFeatures2 *chain(const Extensions &extensions);

  VkPhysicalDeviceFeatures2 v10{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR views{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  Newer reconvergence{1000434000}, floatControls{1000528000},
      matrices{1000506000};
};

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_FEATURES_H
