// Prints the milliseconds that a compute shader takes. It reads the weights at
// binding 0 and writes its results at binding 1, both in the device's memory.
//
//   timer SHADER.spv WEIGHTS WORKGROUPS RESULT_BYTES RESULTS loops|cooperative

#include "gpu.h"

#include <time.h>

enum { RUNS = 50 };

// The features of an extension that is newer than Debian 12's headers.
typedef struct {
  uint32_t type;
  void *next;
  VkBool32 has[2];
} Newer;

// With all features that the device has, but for robust access to buffers.
static Gpu openWithFeatures(int needsVectors) {
  Gpu gpu = findGpu(VK_API_VERSION_1_3);
  const char *extensions[] = {"VK_NV_cooperative_vector",
                              "VK_EXT_shader_replicated_composites"};
  Newer vectors = {1000491000}, composites = {1000564000, &vectors};
  VkPhysicalDeviceVulkan12Features v12 = {
      INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &composites};
  VkPhysicalDeviceVulkan11Features v11 = {
      INFO(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &v12};
  VkPhysicalDeviceFeatures2 all = {INFO(PHYSICAL_DEVICE_FEATURES_2), &v11};
  vkGetPhysicalDeviceFeatures2(gpu.card, &all);
  require(vectors.has[0] || !needsVectors, "the device lacks", extensions[0]);
  all.features.robustBufferAccess = VK_FALSE;

  VkDeviceCreateInfo device = {INFO(DEVICE_CREATE_INFO), .pNext = &all,
                               .ppEnabledExtensionNames = extensions};
  if (vectors.has[0])
    device.enabledExtensionCount = 1 + composites.has[0];
  else
    v12.pNext = NULL;
  return startGpu(gpu, device);
}

static Mapped makeOnDevice(Gpu gpu, size_t size) {
  Mapped made = {.size = size};
  VkBufferCreateInfo info = {INFO(BUFFER_CREATE_INFO), .size = size,
                             .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  CHECK(vkCreateBuffer(gpu.device, &info, NULL, &made.buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, made.buffer, &needs);
  VkDeviceMemory memory =
      allocate(gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  CHECK(vkBindBufferMemory(gpu.device, made.buffer, memory, 0));
  return made;
}

static void waitForEarlier(VkCommandBuffer commands) {
  VkMemoryBarrier writes = {
      INFO(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &writes, 0,
                       NULL, 0, NULL);
}

static void copy(Gpu gpu, Mapped to, Mapped from) {
  VkCommandBuffer commands = beginCommands(gpu);
  waitForEarlier(commands);
  vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1,
                  &(VkBufferCopy){.size = to.size});
  runCommands(gpu, commands);
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  require(
      argc == 7, "give",
      "SHADER.spv WEIGHTS WORKGROUPS RESULT_BYTES RESULTS loops|cooperative");
  Gpu gpu = openWithFeatures(!strcmp(argv[6], "cooperative"));
  size_t size;
  void *bytes = readFile(argv[2], &size);
  Mapped weights = makeBuffer(gpu, size, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  memcpy(weights.bytes, bytes, size);
  free(bytes);
  Mapped results = makeBuffer(gpu, strtoul(argv[4], NULL, 10),
                              VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  Mapped buffers[] = {makeOnDevice(gpu, size), makeOnDevice(gpu, results.size)};
  copy(gpu, buffers[0], weights);

  Compute compute = loadCompute(gpu, argv[1], buffers, 2);

  // The first round warms the GPU up.
  double taken = 0;
  for (int round = 0; round < 2; ++round) {
    VkCommandBuffer commands = beginCommands(gpu);
    bindCompute(commands, compute);
    for (int run = 0; run < RUNS; ++run) {
      waitForEarlier(commands);
      vkCmdDispatch(commands, strtoul(argv[3], NULL, 10), 1, 1);
    }
    double start = milliseconds();
    runCommands(gpu, commands);
    taken = milliseconds() - start;
  }

  copy(gpu, results, buffers[1]);
  FILE *file = fopen(argv[5], "wb");
  require(file && fwrite(results.bytes, results.size, 1, file) && !fclose(file),
          "cannot write", argv[5]);
  printf("%g\n", taken / RUNS);
  return 0;
}
