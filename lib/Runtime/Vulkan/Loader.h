// The functions of Vulkan's loader, which is opened at run time.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_LOADER_H
#define PHASEC_LIB_RUNTIME_VULKAN_LOADER_H

#include "phasec/Runtime/Status.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <vector>

// clang-format off
#define PHASEC_VULKAN_FUNCTIONS(X)                                             \
  X(vkAllocateCommandBuffers) X(vkAllocateMemory) X(vkBeginCommandBuffer)      \
  X(vkBindBufferMemory) X(vkCmdBindPipeline) X(vkCmdCopyBuffer)                \
  X(vkCmdDispatch) X(vkCmdFillBuffer) X(vkCmdPipelineBarrier)                  \
  X(vkCmdPushConstants) X(vkCmdResetQueryPool) X(vkCmdUpdateBuffer)            \
  X(vkCmdWriteTimestamp) X(vkCreateBuffer) X(vkCreateCommandPool)              \
  X(vkCreateComputePipelines) X(vkCreateDevice) X(vkCreateFence)               \
  X(vkCreatePipelineCache) X(vkCreatePipelineLayout) X(vkCreateQueryPool)      \
  X(vkCreateShaderModule) X(vkDestroyBuffer) X(vkDestroyCommandPool)           \
  X(vkDestroyDevice) X(vkDestroyFence) X(vkDestroyInstance)                    \
  X(vkDestroyPipeline) X(vkDestroyPipelineCache) X(vkDestroyPipelineLayout)    \
  X(vkDestroyQueryPool) X(vkDestroyShaderModule) X(vkEndCommandBuffer)         \
  X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices)        \
  X(vkFreeCommandBuffers) X(vkFreeMemory) X(vkGetBufferDeviceAddress)          \
  X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue)                         \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties2)      \
  X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2)           \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPipelineCacheData)        \
  X(vkGetFenceStatus) X(vkResetFences)                                         \
  X(vkGetQueryPoolResults) X(vkMapMemory) X(vkQueueSubmit) X(vkWaitForFences)
// clang-format on

namespace phasec::runtime::vulkan {

/// The loader's functions, for one instance.
struct Loader {
  /// Takes the caller's instance. Given null, it makes one, which stays null if
  /// there is no driver.
  static Result<Loader> open(VkInstance instance);
  static bool isInstalled();

  VkInstance instance = nullptr;
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
#define PHASEC_DECLARE(name) PFN_##name name = nullptr;
  PHASEC_VULKAN_FUNCTIONS(PHASEC_DECLARE)
#undef PHASEC_DECLARE
};

/// A failure to `action`, unless `result` is a success.
Status check(VkResult result, std::string_view action);

/// Calls a function that first counts what it lists, and then lists it.
template <typename Item, typename List, typename... Args>
std::vector<Item> enumerate(Item blank, List list, Args... args) {
  uint32_t count = 0;
  list(args..., &count, nullptr);
  std::vector<Item> items(count, blank);
  list(args..., &count, items.data());
  items.resize(count);
  return items;
}

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_LOADER_H
