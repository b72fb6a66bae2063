// Stands in for libvulkan.so.1. It passes calls on to the loader REAL, and
// changes the answers as the words of the variable PRETEND ask.

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

static PFN_vkGetInstanceProcAddr find;
static VkInstance instance;

#define PASS(name) ((PFN_##name)find(instance, #name))

static int pretends(const char *word) {
  const char *words = getenv("PRETEND");
  return words && strstr(words, word);
}

static void getProperties(VkPhysicalDevice physical,
                          VkPhysicalDeviceProperties *properties) {
  PASS(vkGetPhysicalDeviceProperties)(physical, properties);
  if (pretends("card"))
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (pretends("old"))
    properties->apiVersion = VK_API_VERSION_1_2;
  if (pretends("mesa-25"))
    properties->driverVersion = VK_MAKE_API_VERSION(0, 25, 0, 7);
  if (pretends("small")) {
    properties->limits.maxComputeSharedMemorySize = 1024;
    properties->limits.maxComputeWorkGroupInvocations = 64;
    properties->limits.maxComputeWorkGroupCount[0] = 2;
  }
}

static void getFeatures(VkPhysicalDevice physical,
                        VkPhysicalDeviceFeatures2 *features) {
  PASS(vkGetPhysicalDeviceFeatures2)(physical, features);
  features->features.shaderInt64 &= !pretends("shaderInt64");
  features->features.shaderFloat64 &= !pretends("shaderFloat64");
}

/// An extension that is named is hidden.
static VkResult listExtensions(VkPhysicalDevice physical, const char *layer,
                               uint32_t *count, VkExtensionProperties *list) {
  VkResult result =
      PASS(vkEnumerateDeviceExtensionProperties)(physical, layer, count, list);
  for (uint32_t i = 0; list && i < *count; ++i)
    if (pretends(list[i].extensionName))
      list[i].extensionName[0] = 0;
  return result;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *callbacks,
                         VkDeviceMemory *memory) {
  if (pretends("full") && info->allocationSize > 32 << 20)
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return PASS(vkAllocateMemory)(device, info, callbacks, memory);
}

static VkResult wait(VkDevice device, uint32_t count, const VkFence *fences,
                     VkBool32 all, uint64_t timeout) {
  VkResult result = PASS(vkWaitForFences)(device, count, fences, all, timeout);
  return pretends("lost") ? VK_ERROR_DEVICE_LOST : result;
}

static void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y,
                     uint32_t z) {
  if (pretends("small") && x > 2)
    abort();
  PASS(vkCmdDispatch)(commands, x, y, z);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance given, const char *name) {
  find = (PFN_vkGetInstanceProcAddr)dlsym(dlopen(REAL, RTLD_NOW),
                                          "vkGetInstanceProcAddr");
  instance = given;
#define REPLACE(real, fake)                                                    \
  if (!strcmp(name, #real))                                                    \
  return (PFN_vkVoidFunction)(fake)
  REPLACE(vkGetPhysicalDeviceProperties, getProperties);
  REPLACE(vkGetPhysicalDeviceFeatures2, getFeatures);
  REPLACE(vkEnumerateDeviceExtensionProperties, listExtensions);
  REPLACE(vkAllocateMemory, allocate);
  REPLACE(vkWaitForFences, wait);
  REPLACE(vkCmdDispatch, dispatch);
  return find(given, name);
}
