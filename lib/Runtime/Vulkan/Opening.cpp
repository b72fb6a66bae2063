// Choosing and opening a Vulkan device, or taking the caller's.

#include "Session.h"
#include "phasec/Runtime/VulkanDevice.h"
#include "phasec/phasec.h"

#include <cstdio>

namespace phasec::runtime {

using OpenedVulkan = Result<std::unique_ptr<VulkanDevice>>;

static OpenedVulkan startSession(vulkan::Connection gpu) {
  auto session = vulkan::Session::start(std::move(gpu));
  PHASEC_TRY(session.status());
  const vulkan::Adapter &adapter = (*session)->gpu.adapter;
  Result<bool> hasMatrices =
      adapter.mayHaveMatrices() ? vulkan::probeMatrices(**session) : false;
  PHASEC_TRY(hasMatrices.status());
  return std::make_unique<VulkanDevice>(adapter.describe(*hasMatrices),
                                        std::move(*session));
}

static OpenedVulkan connectTo(vulkan::Connection gpu) {
  const vulkan::Adapter &adapter = gpu.adapter;
  PHASEC_TRY(adapter.checkSuits());
  Result<VkDevice> device =
      adapter.features.createDevice(gpu, adapter.physical, adapter.queueFamily);
  if (!device.ok())
    return error(device.message(), " (", adapter.name(), ")");
  gpu.device = *device;
  gpu.ownDevice = {*device, [destroy = gpu.vkDestroyDevice](VkDevice owned) {
                     destroy(owned, nullptr);
                   }};
  gpu.vkGetDeviceQueue(gpu.device, adapter.queueFamily, 0, &gpu.queue);
  return startSession(std::move(gpu));
}

/// Gives null if there is no device to try.
static OpenedVulkan openBest(bool takesCpu) {
  Result<vulkan::Loader> loader = vulkan::Loader::open(nullptr);
  PHASEC_TRY(loader.status());
  if (!loader->instance)
    return nullptr;
  vulkan::Owned<VkInstance> instance(
      loader->instance, [destroy = loader->vkDestroyInstance](
                            VkInstance owned) { destroy(owned, nullptr); });

  enum Rank : uint8_t { Separate, Integrated, OnCpu };
  std::multimap<Rank, vulkan::Adapter> adapters;
  for (VkPhysicalDevice physical :
       vulkan::enumerate(VkPhysicalDevice(), loader->vkEnumeratePhysicalDevices,
                         loader->instance)) {
    vulkan::Adapter adapter(*loader, physical);
    bool isSeparate =
        adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    adapters.emplace(adapter.isCpu() ? OnCpu
                     : isSeparate    ? Separate
                                     : Integrated,
                     adapter);
  }
  // Someone who has a GPU wants to hear what is wrong with it.
  if (!takesCpu || adapters.count(OnCpu) < adapters.size())
    adapters.erase(OnCpu);

  std::string reasons;
  for (const auto &[rank, adapter] : adapters) {
    OpenedVulkan opened = connectTo({*loader, adapter, instance});
    if (opened.ok())
      return opened;
    reasons += (reasons.empty() ? "" : "; ") + opened.message();
  }
  if (reasons.empty())
    return nullptr;
  return Status(reasons);
}

OpenedVulkan VulkanDevice::open() {
  OpenedVulkan opened = openBest(/*takesCpu=*/true);
  if (opened.ok() && !*opened)
    return error("the Vulkan loader finds no driver with a device");
  return opened;
}

OpenedVulkan VulkanDevice::openGpu() {
  return vulkan::Loader::isInstalled() ? openBest(/*takesCpu=*/false) : nullptr;
}

void VulkanDevice::explainCpu(const std::string &reason) {
  std::fprintf(stderr, "phasec: warning: using the CPU and not Vulkan: %s\n",
               reason.c_str());
}

OpenedVulkan VulkanDevice::attach(const phasec_vulkan &caller) {
  auto loader = vulkan::Loader::open(static_cast<VkInstance>(caller.instance));
  PHASEC_TRY(loader.status());
  vulkan::Adapter adapter(
      *loader, static_cast<VkPhysicalDevice>(caller.physical_device));
  adapter.queueFamily = caller.queue_family;
  PHASEC_TRY(adapter.checkSuits());
  adapter.features = vulkan::Features::enabledBy(
      *static_cast<const VkDeviceCreateInfo *>(caller.create_info));
  if (std::string missing = adapter.features.listMissing(); !missing.empty())
    return error("the VkDevice was created without ", missing);
  vulkan::Connection gpu{*loader, adapter};
  gpu.device = static_cast<VkDevice>(caller.device);
  gpu.queue = static_cast<VkQueue>(caller.queue);
  return startSession(std::move(gpu));
}

} // namespace phasec::runtime
