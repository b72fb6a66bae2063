// The features of Vulkan that shaders need, and those that they can use.

#include "Features.h"

#include <algorithm>
#include <cstring>

namespace phasec::runtime::vulkan {

static constexpr const char *atomicsExtension = "VK_EXT_shader_atomic_float",
                            *reconvergenceExtension =
                                "VK_KHR_shader_maximal_reconvergence",
                            *floatControlsExtension =
                                "VK_KHR_shader_float_controls2",
                            *matricesExtension = "VK_KHR_cooperative_matrix",
                            *viewsExtension =
                                "VK_KHR_workgroup_memory_explicit_layout",
                            *statisticsExtension =
                                "VK_KHR_pipeline_executable_properties";

std::vector<Features::Feature> Features::list() {
  constexpr uint32_t noShader = UINT32_MAX;
  return {
      {"shaderInt16", v10.features.shaderInt16},
      {"shaderInt64", v10.features.shaderInt64},
      {"storageBuffer16BitAccess", v11.storageBuffer16BitAccess},
      {"storageBuffer8BitAccess", v12.storageBuffer8BitAccess},
      {"shaderInt8", v12.shaderInt8},
      {"bufferDeviceAddress", v12.bufferDeviceAddress},
      {"vulkanMemoryModel", v12.vulkanMemoryModel},
      {"vulkanMemoryModelDeviceScope", v12.vulkanMemoryModelDeviceScope},
      {"subgroupSizeControl", v13.subgroupSizeControl},
      {"computeFullSubgroups", v13.computeFullSubgroups},
      {"shaderMaximalReconvergence", reconvergence.has[0],
       reconvergenceExtension},
      {"shaderFloatControls2", floatControls.has[0], floatControlsExtension},
      {"shaderFloat16", v12.shaderFloat16, nullptr, 9},
      {"shaderFloat64", v10.features.shaderFloat64, nullptr, 10},
      {"shaderBufferInt64Atomics", v12.shaderBufferInt64Atomics, nullptr, 12},
      {"cooperativeMatrix", matrices.has[0], matricesExtension, 6022},
      {"shaderBufferFloat32AtomicAdd", atomics.shaderBufferFloat32AtomicAdd,
       atomicsExtension, 6033},
      {"workgroupMemoryExplicitLayout", views.workgroupMemoryExplicitLayout,
       viewsExtension, 4428},
      {"workgroupMemoryExplicitLayout16BitAccess",
       views.workgroupMemoryExplicitLayout16BitAccess, viewsExtension, 4430},
      {"pipelineExecutableInfo", statistics.pipelineExecutableInfo,
       statisticsExtension, noShader}};
}

VkPhysicalDeviceFeatures2 *Features::chain(const Extensions &extensions) {
  v10.pNext = &v11;
  v11.pNext = &v12;
  v12.pNext = &v13;
  void **last = &v13.pNext;
  auto link = [&](const char *extension, void *features, void *&next) {
    if (extensions.contains(extension))
      *std::exchange(last, &next) = features;
  };
  link(atomicsExtension, &atomics, atomics.pNext);
  link(reconvergenceExtension, &reconvergence, reconvergence.next);
  link(floatControlsExtension, &floatControls, floatControls.next);
  link(matricesExtension, &matrices, matrices.next);
  link(viewsExtension, &views, views.pNext);
  link(statisticsExtension, &statistics, statistics.pNext);
  *last = nullptr;
  return &v10;
}

Features Features::of(const Loader &loader, VkPhysicalDevice physical,
                      const Extensions &extensions) {
  Features features;
  loader.vkGetPhysicalDeviceFeatures2(physical, features.chain(extensions));
  return features;
}

Features Features::enabledBy(const VkDeviceCreateInfo &creation) {
  Features features;
  if (creation.pEnabledFeatures)
    features.v10.features = *creation.pEnabledFeatures;
  constexpr uint32_t vulkan14Features = 55;
  for (const auto *next = static_cast<const std::byte *>(creation.pNext);
       next;) {
    Newer header;
    std::memcpy(static_cast<void *>(&header), next, offsetof(Newer, has));
    auto take = [&](auto &known) {
      if (header.type == static_cast<uint32_t>(known.sType))
        std::memcpy(&known, next, sizeof(known));
    };
    auto takeOne = [&](uint32_t type, size_t place, Newer &known) {
      if (header.type == type)
        std::memcpy(known.has,
                    next + offsetof(Newer, has) + place * sizeof(VkBool32),
                    sizeof(VkBool32));
    };
    take(features.v10);
    take(features.v11);
    take(features.v12);
    take(features.v13);
    take(features.atomics);
    take(features.views);
    take(features.statistics);
    for (Newer *known :
         {&features.reconvergence, &features.floatControls, &features.matrices})
      takeOne(known->type, 0, *known);
    takeOne(vulkan14Features, 3, features.floatControls);
    next = static_cast<const std::byte *>(header.next);
  }
  return features;
}

std::string Features::listMissing() const { return listMissing({0}); }

std::string
Features::listMissing(const std::set<uint32_t> &capabilities) const {
  std::string names;
  for (Features copy = *this; const Feature &feature : copy.list()) {
    if (feature.value || !capabilities.contains(feature.capability))
      continue;
    names += (names.empty() ? "" : ", ") + std::string(feature.name);
    if (feature.extension)
      names += " (" + std::string(feature.extension) + ")";
  }
  return names;
}

Result<VkDevice> Features::createDevice(const Loader &loader,
                                        VkPhysicalDevice physical,
                                        uint32_t queueFamily) const {
  // Others, such as robust access to buffers, would only cost time.
  Features all = *this, wanted;
  std::vector<Feature> present = all.list(), enabled = wanted.list();
  std::vector<const char *> extensions;
  for (size_t i = 0; i < present.size(); ++i) {
    enabled[i].value = present[i].value;
    if (present[i].value && present[i].extension &&
        std::ranges::count(extensions, present[i].extension) == 0)
      extensions.push_back(present[i].extension);
  }

  float priority = 1;
  VkDeviceQueueCreateInfo queue{.sType =
                                    VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                .queueFamilyIndex = queueFamily,
                                .queueCount = 1,
                                .pQueuePriorities = &priority};
  VkDeviceCreateInfo creation{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = wanted.chain({extensions.begin(), extensions.end()}),
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = nullptr;
  PHASEC_TRY(check(loader.vkCreateDevice(physical, &creation, nullptr, &device),
                   "open the device"));
  return device;
}

} // namespace phasec::runtime::vulkan
