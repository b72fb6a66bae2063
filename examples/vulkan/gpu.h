// The Vulkan that a small program needs: a device, buffers from files, shaders,
// and one batch of commands. A failure ends the program.

#ifndef EXAMPLE_GPU_H
#define EXAMPLE_GPU_H

#include <vulkan/vulkan.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUFFERS = 4 };

static void require(int holds, const char *failure, const char *subject) {
  if (!holds) {
    fprintf(stderr, "error: %s %s\n", failure, subject);
    exit(1);
  }
}

#define CHECK(call) require((call) >= VK_SUCCESS, "Vulkan failed in", #call)
#define INFO(type) .sType = VK_STRUCTURE_TYPE_##type

typedef struct {
  VkPhysicalDevice card;
  VkDevice device;
  uint32_t family;
} Gpu;

typedef struct {
  VkBuffer buffer;
  void *bytes;
  size_t size;
} Mapped;

// A compute shader with its buffers.
typedef struct {
  VkPipeline pipeline;
  VkPipelineLayout layout;
  VkDescriptorSet set;
} Compute;

static void *readFile(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  require(file && !fseek(file, 0, SEEK_END), "cannot open", path);
  *size = ftell(file);
  void *bytes = malloc(*size);
  require(bytes && !fseek(file, 0, SEEK_SET) && fread(bytes, *size, 1, file),
          "cannot read", path);
  fclose(file);
  return bytes;
}

// The first card, and its queue for graphics. `device` is yet to be made.
static Gpu findGpu(uint32_t version) {
  VkInstance instance;
  VkApplicationInfo program = {INFO(APPLICATION_INFO), .apiVersion = version};
  VkInstanceCreateInfo info = {INFO(INSTANCE_CREATE_INFO),
                               .pApplicationInfo = &program};
  CHECK(vkCreateInstance(&info, NULL, &instance));
  Gpu gpu = {0};
  uint32_t count = 1;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu.card));
  require(count > 0, "there is no device for", "Vulkan");

  VkQueueFamilyProperties families[16];
  count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(gpu.card, &count, families);
  while (gpu.family < count &&
         !(families[gpu.family].queueFlags & VK_QUEUE_GRAPHICS_BIT))
    ++gpu.family;
  require(gpu.family < count, "the device has no queue for", "graphics");
  return gpu;
}

// `device` may ask for features and extensions.
static Gpu startGpu(Gpu gpu, VkDeviceCreateInfo device) {
  VkDeviceQueueCreateInfo queue = {
      INFO(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = gpu.family,
      .queueCount = 1, .pQueuePriorities = &(float){1}};
  device.queueCreateInfoCount = 1;
  device.pQueueCreateInfos = &queue;
  CHECK(vkCreateDevice(gpu.card, &device, NULL, &gpu.device));
  return gpu;
}

static Gpu openGpu(void) {
  return startGpu(findGpu(VK_API_VERSION_1_1),
                  (VkDeviceCreateInfo){INFO(DEVICE_CREATE_INFO)});
}

static VkDeviceMemory allocate(Gpu gpu, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags flags) {
  VkPhysicalDeviceMemoryProperties all;
  vkGetPhysicalDeviceMemoryProperties(gpu.card, &all);
  VkMemoryAllocateInfo info = {INFO(MEMORY_ALLOCATE_INFO),
                               .allocationSize = needs.size};
  while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
         (all.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags)
    ++info.memoryTypeIndex;
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(gpu.device, &info, NULL, &memory));
  return memory;
}

// An engine would keep weights in the device's own memory, which is faster.
static Mapped makeBuffer(Gpu gpu, size_t size, VkBufferUsageFlags usage) {
  Mapped made = {.size = size};
  VkBufferCreateInfo info = {INFO(BUFFER_CREATE_INFO), .size = size,
                             .usage = usage};
  CHECK(vkCreateBuffer(gpu.device, &info, NULL, &made.buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, made.buffer, &needs);
  VkDeviceMemory memory = allocate(gpu, needs,
                                   VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                       VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  CHECK(vkBindBufferMemory(gpu.device, made.buffer, memory, 0));
  CHECK(vkMapMemory(gpu.device, memory, 0, size, 0, &made.bytes));
  return made;
}

static Mapped loadBuffer(Gpu gpu, const char *path) {
  size_t size;
  void *bytes = readFile(path, &size);
  Mapped loaded = makeBuffer(gpu, size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  memcpy(loaded.bytes, bytes, size);
  free(bytes);
  return loaded;
}

// Storage buffers, from binding 0 on. This is all that an exported shader asks
// of its host.
static VkDescriptorSet bindBuffers(Gpu gpu, const Mapped *given, uint32_t count,
                                   VkPipelineLayout *layout) {
  const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
  VkDescriptorBufferInfo buffers[MAX_BUFFERS];
  for (uint32_t i = 0; i < count; ++i) {
    buffers[i] = (VkDescriptorBufferInfo){given[i].buffer, 0, given[i].size};
    bindings[i] =
        (VkDescriptorSetLayoutBinding){i, type, 1, VK_SHADER_STAGE_ALL, NULL};
  }

  VkDescriptorSetLayout setLayout;
  VkDescriptorSetLayoutCreateInfo setInfo = {
      INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = count,
      .pBindings = bindings};
  CHECK(vkCreateDescriptorSetLayout(gpu.device, &setInfo, NULL, &setLayout));
  VkPipelineLayoutCreateInfo layoutInfo = {INFO(PIPELINE_LAYOUT_CREATE_INFO),
                                           .setLayoutCount = 1,
                                           .pSetLayouts = &setLayout};
  CHECK(vkCreatePipelineLayout(gpu.device, &layoutInfo, NULL, layout));

  VkDescriptorPoolCreateInfo pool = {
      INFO(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = 1,
      .pPoolSizes = &(VkDescriptorPoolSize){type, count}};
  VkDescriptorSetAllocateInfo wanted = {INFO(DESCRIPTOR_SET_ALLOCATE_INFO),
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &setLayout};
  CHECK(
      vkCreateDescriptorPool(gpu.device, &pool, NULL, &wanted.descriptorPool));
  VkDescriptorSet set;
  CHECK(vkAllocateDescriptorSets(gpu.device, &wanted, &set));
  VkWriteDescriptorSet write = {INFO(WRITE_DESCRIPTOR_SET), .dstSet = set,
                                .descriptorCount = count,
                                .descriptorType = type, .pBufferInfo = buffers};
  vkUpdateDescriptorSets(gpu.device, 1, &write, 0, NULL);
  return set;
}

static VkPipelineShaderStageCreateInfo loadStage(Gpu gpu, const char *path,
                                                 VkShaderStageFlagBits kind) {
  VkShaderModuleCreateInfo code = {INFO(SHADER_MODULE_CREATE_INFO)};
  code.pCode = readFile(path, &code.codeSize);
  VkPipelineShaderStageCreateInfo stage = {
      INFO(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = kind, .pName = "main"};
  CHECK(vkCreateShaderModule(gpu.device, &code, NULL, &stage.module));
  return stage;
}

static Compute loadCompute(Gpu gpu, const char *path, const Mapped *buffers,
                           uint32_t count) {
  Compute made;
  made.set = bindBuffers(gpu, buffers, count, &made.layout);
  VkComputePipelineCreateInfo info = {
      INFO(COMPUTE_PIPELINE_CREATE_INFO), .layout = made.layout,
      .stage = loadStage(gpu, path, VK_SHADER_STAGE_COMPUTE_BIT)};
  CHECK(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, NULL,
                                 &made.pipeline));
  return made;
}

static void bindCompute(VkCommandBuffer commands, Compute compute) {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, compute.pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          compute.layout, 0, 1, &compute.set, 0, NULL);
}

static VkCommandBuffer beginCommands(Gpu gpu) {
  VkCommandPoolCreateInfo pool = {INFO(COMMAND_POOL_CREATE_INFO),
                                  .queueFamilyIndex = gpu.family};
  VkCommandBufferAllocateInfo wanted = {INFO(COMMAND_BUFFER_ALLOCATE_INFO),
                                        .commandBufferCount = 1};
  CHECK(vkCreateCommandPool(gpu.device, &pool, NULL, &wanted.commandPool));
  VkCommandBuffer commands;
  CHECK(vkAllocateCommandBuffers(gpu.device, &wanted, &commands));
  VkCommandBufferBeginInfo begin = {INFO(COMMAND_BUFFER_BEGIN_INFO)};
  CHECK(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

// Afterwards the host can read what the commands have written.
static void runCommands(Gpu gpu, VkCommandBuffer commands) {
  VkMemoryBarrier toHost = {INFO(MEMORY_BARRIER),
                            .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                            .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &toHost, 0, NULL, 0,
                       NULL);
  CHECK(vkEndCommandBuffer(commands));
  VkQueue queue;
  vkGetDeviceQueue(gpu.device, gpu.family, 0, &queue);
  VkSubmitInfo submit = {INFO(SUBMIT_INFO), .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
}

#endif // EXAMPLE_GPU_H
