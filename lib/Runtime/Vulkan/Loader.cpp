// Opening Vulkan's loader, and the meanings of its errors.

#include "Loader.h"

#include "../Platform/SharedLibrary.h"

namespace phasec::runtime::vulkan {

Result<Loader> Loader::open(VkInstance instance) {
  auto library = platform::SharedLibrary::open(platform::vulkanLibrary);
  if (!library.ok())
    return error("no Vulkan loader was found (", library.message(), ")");
  auto tooOld = [](const char *function) {
    return error("the Vulkan loader is too old: it lacks ", function);
  };
  auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      library->find("vkGetInstanceProcAddr"));
  if (!find)
    return tooOld("vkGetInstanceProcAddr");

  Loader loader{instance, find};
  if (!instance) {
    VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                  .pEngineName = "phasec",
                                  .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo wanted{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                .pApplicationInfo = &application};
    VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
        find(nullptr, "vkCreateInstance"))(&wanted, nullptr, &loader.instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
      return Loader();
    PHASEC_TRY(check(result, "start"));
  }

  const char *missing = nullptr;
  auto take = [&]<typename Pointer>(Pointer &pointer, const char *name) {
    pointer = reinterpret_cast<Pointer>(find(loader.instance, name));
    if (!pointer)
      missing = name;
  };
#define PHASEC_FIND(name) take(loader.name, #name);
  PHASEC_VULKAN_FUNCTIONS(PHASEC_FIND)
#undef PHASEC_FIND
  if (!missing)
    return loader;
  if (!instance)
    loader.vkDestroyInstance(loader.instance, nullptr);
  return tooOld(missing);
}

bool Loader::isInstalled() {
  return platform::SharedLibrary::isInstalled(platform::vulkanLibrary);
}

Status check(VkResult result, std::string_view action) {
  switch (result) {
  case VK_SUCCESS:
    return {};
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return outOfMemoryOn("vulkan to ", action);
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return outOfMemoryOn("the host for Vulkan to ", action);
  case VK_ERROR_DEVICE_LOST:
    return error("Vulkan failed to ", action,
                 ": the device was lost (VK_ERROR_DEVICE_LOST), as happens "
                 "when the system resets a GPU whose work takes seconds");
  default:
    return error("Vulkan failed to ", action, " (VkResult ",
                 static_cast<int>(result), ")");
  }
}

} // namespace phasec::runtime::vulkan
