// What one of Vulkan's physical devices is, and whether it can run shaders.

#include "Adapter.h"

#include "phasec/Abi/Shaders.h"

#include <algorithm>

namespace phasec::runtime::vulkan {

/// The heuristic's blocks have up to so many subgroups.
static constexpr int64_t leastSubgroups = 8;

static std::vector<MatrixShape> listShapes(const Loader &loader,
                                           VkPhysicalDevice physical) {
  // VkCooperativeMatrixPropertiesKHR, which is newer than Debian 12's headers.
  struct Properties {
    uint32_t type = 1000506001;
    void *next = nullptr;
    int32_t m = 0, n = 0, k = 0;
    uint32_t a = 0, b = 0, c = 0, result = 0, saturates = 0, scope = 0;
  };
  constexpr uint32_t f16 = 0, f32 = 1, subgroup = 3;
  using List =
      VkResult(VKAPI_PTR *)(VkPhysicalDevice, uint32_t *, Properties *);
  auto list = reinterpret_cast<List>(loader.vkGetInstanceProcAddr(
      loader.instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  std::vector<MatrixShape> shapes;
  if (list)
    for (const Properties &each : enumerate(Properties(), list, physical))
      if (each.a == f16 && each.b == f16 && each.c == f32 &&
          each.result == f32 && each.scope == subgroup)
        shapes.push_back({each.m, each.n, each.k});
  return shapes;
}

Adapter::Adapter(const Loader &loader, VkPhysicalDevice physical)
    : physical(physical) {
  loader.vkGetPhysicalDeviceProperties(physical, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_3)
    return;
  for (const VkExtensionProperties &extension : enumerate(
           VkExtensionProperties(), loader.vkEnumerateDeviceExtensionProperties,
           physical, nullptr))
    extensions.insert(extension.extensionName);

  v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  if (extensions.contains(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    v13.pNext = &multiprocessors;
  v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES;
  v12.pNext = &v13;
  v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v12};
  VkPhysicalDeviceProperties2 all{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
  loader.vkGetPhysicalDeviceProperties2(physical, &all);

  VkPhysicalDeviceMemoryProperties2 heaps{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  loader.vkGetPhysicalDeviceMemoryProperties2(physical, &heaps);
  memory = heaps.memoryProperties;
  // There is always such a type, and the fastest comes first.
  heap = std::ranges::find_if(memory.memoryTypes, [](VkMemoryType type) {
           return type.propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
         })->heapIndex;

  families =
      enumerate(VkQueueFamilyProperties(),
                loader.vkGetPhysicalDeviceQueueFamilyProperties, physical);
  while (queueFamily < families.size() &&
         !(families[queueFamily].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++queueFamily;

  features = Features::of(loader, physical, extensions);
  if (features.hasMatrices())
    shapes = listShapes(loader, physical);
}

bool Adapter::hasWidth(int64_t width) const {
  return v13.minSubgroupSize <= width && width <= v13.maxSubgroupSize &&
         (v13.minSubgroupSize == v13.maxSubgroupSize ||
          v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
}

int64_t Adapter::mostSubgroups(int64_t width) const {
  const VkPhysicalDeviceLimits &limits = properties.limits;
  return std::min<int64_t>(std::min(limits.maxComputeWorkGroupInvocations,
                                    limits.maxComputeWorkGroupSize[0]) /
                               width,
                           v13.maxComputeWorkgroupSubgroups);
}

/// The widest of the rows of `TargetInfo` that it can run, or zero.
static int chooseWidth(const Adapter &adapter) {
  for (int width : TargetInfo::vulkanWidths)
    if (adapter.hasWidth(width) &&
        adapter.mostSubgroups(width) >= leastSubgroups)
      return width;
  return 0;
}

/// The largest with which `simt.product` works in little shared memory.
static MatrixShape chooseShape(const Adapter &adapter, int width) {
  MatrixShape best;
  if (!adapter.features.hasMatrices() ||
      !adapter.v12.shaderSignedZeroInfNanPreserveFloat16)
    return best;
  for (auto [m, n, k] : adapter.shapes)
    if (width % m == 0 && n <= std::min(width, 16) && k <= 16 && k % 8 == 0 &&
        n * k % (2 * width) == 0 && m * n * k > best.m * best.n * best.k)
      best = {m, n, k};
  return best;
}

Status Adapter::checkSuits() const {
  if (uint32_t version = properties.apiVersion; version < VK_API_VERSION_1_3)
    return error(name(), " has Vulkan ", VK_API_VERSION_MAJOR(version), ".",
                 VK_API_VERSION_MINOR(version), ", and 1.3 is needed");
  // Older ones may end a thread's loops after 65,535 iterations, and not say
  // so.
  if (v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE &&
      properties.driverVersion < VK_MAKE_API_VERSION(0, 26, 1, 0))
    return error(name(), " is too old: lavapipe must be of Mesa 26.1 or later");
  std::string missing = features.listMissing();
  auto need = [&](bool has, const char *what) {
    if (!has)
      missing += (missing.empty() ? "" : ", ") + std::string(what);
  };
  auto hasOperations = [&](VkSubgroupFeatureFlags kind) {
    return (v11.subgroupSupportedOperations & kind) != 0;
  };
  need(queueFamily < families.size() &&
           families[queueFamily].queueFlags & VK_QUEUE_COMPUTE_BIT,
       "a queue for compute shaders");
  need(v12.shaderRoundingModeRTEFloat32, "shaderRoundingModeRTEFloat32");
  need(v12.shaderSignedZeroInfNanPreserveFloat32,
       "shaderSignedZeroInfNanPreserveFloat32");
  need(hasOperations(VK_SUBGROUP_FEATURE_VOTE_BIT), "subgroup votes");
  need(hasOperations(VK_SUBGROUP_FEATURE_BALLOT_BIT), "subgroup ballots");
  need(hasOperations(VK_SUBGROUP_FEATURE_SHUFFLE_BIT), "subgroup shuffles");
  need(chooseWidth(*this), "workgroups of 8 subgroups of 8, 16 or 32 threads");
  return missing.empty() ? Status() : error(name(), " lacks ", missing);
}

static bool hasHalves(const Adapter &adapter) {
  constexpr auto separately = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  const VkPhysicalDeviceVulkan12Properties &v12 = adapter.v12;
  return adapter.features.hasFloat16() &&
         v12.shaderSignedZeroInfNanPreserveFloat16 &&
         v12.shaderDenormPreserveFloat16 && v12.shaderRoundingModeRTEFloat16 &&
         v12.denormBehaviorIndependence == separately &&
         v12.roundingModeIndependence == separately;
}

bool Adapter::mayHaveMatrices() const {
  TargetInfo row = TargetInfo::vulkanWithMatrices();
  return features.hasMatrices() && std::ranges::count(shapes, row.matrix) &&
         hasHalves(*this) && features.hasSharedViews() &&
         features.hasFloat64() && features.hasFloatAtomics() &&
         chooseWidth(*this) == row.subgroupWidth &&
         mostSubgroups(row.subgroupWidth) * row.subgroupWidth >=
             row.threadsPerBlock &&
         properties.limits.maxComputeSharedMemorySize >=
             row.sharedPerBlock + abi::voteBytes;
}

static TargetInfo portableTarget(const Adapter &adapter) {
  int width = chooseWidth(adapter);
  TargetInfo target = TargetInfo::vulkan(width);
  target.opaqueMatrix = chooseShape(adapter, width);
  target.hasFloatAtomics = adapter.features.hasFloatAtomics();
  target.hasHalves = hasHalves(adapter);
  target.hasSharedViews = adapter.features.hasSharedViews();
  target.sharedPerBlock = target.sharedPerMultiprocessor =
      adapter.properties.limits.maxComputeSharedMemorySize;
  target.mostWarps = std::min(target.mostWarps, adapter.mostSubgroups(width));
  target.threadsPerBlock = target.mostWarps * width;
  return target;
}

Device::Info Adapter::describe(bool hasMatrices) const {
  TargetInfo target =
      hasMatrices
          ? TargetInfo::vulkanWithMatrices(multiprocessors.shaderWarpsPerSM,
                                           multiprocessors.shaderSMCount)
          : portableTarget(*this);
  return {.kind = Device::Kind::Vulkan,
          .name = "vulkan",
          .description = name() + (" (" + target.name()) + ", " +
                         formatBytes(heapBytes()) + ")",
          .target = target,
          .driverVersion = static_cast<int>(properties.driverVersion),
          .isCard = !isCpu(),
          // There is room for padding and alignment.
          .largestAllocation = largestBuffer() - (1 << 20)};
}

} // namespace phasec::runtime::vulkan
