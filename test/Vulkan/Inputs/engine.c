// Runs a model on a VkDevice, in a buffer and from a command buffer that are
// all the caller's own.

#include "line.h"

#include <stdio.h>
#include <vulkan/vulkan_core.h>

#define TRY(call)                                                              \
  if (call)                                                                    \
  return printf("%s failed: %s\n", #call, phasec_error())
#define REFUSED(call) puts((call) ? phasec_error() : "not refused")

typedef struct {
  VkStructureType type;
  void *next;
  VkBool32 has;
} OneFeature;

typedef struct {
  float x[5], y[5];
  uint8_t before, above[5], after;
} Arrays;

int main(void) {
  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo start = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                .pApplicationInfo = &application};
  VkInstance instance;
  TRY(vkCreateInstance(&start, NULL, &instance));
  uint32_t count = 1;
  VkPhysicalDevice physical;
  TRY(vkEnumeratePhysicalDevices(instance, &count, &physical));

  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  OneFeature reconvergence = {1000434000, &atomics};
  OneFeature controls = {1000528000, &reconvergence};
  VkPhysicalDeviceVulkan13Features v13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &controls};
  VkPhysicalDeviceVulkan12Features v12 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
  VkPhysicalDeviceVulkan11Features v11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
  VkPhysicalDeviceFeatures2 features = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
  vkGetPhysicalDeviceFeatures2(physical, &features);
  const char *extensions[] = {"VK_KHR_shader_maximal_reconvergence",
                              "VK_KHR_shader_float_controls2",
                              "VK_EXT_shader_atomic_float"};
  float priority = 1;
  VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                    .queueCount = 1,
                                    .pQueuePriorities = &priority};
  VkDeviceCreateInfo creation = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 &features,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queues,
                                 .enabledExtensionCount = 3,
                                 .ppEnabledExtensionNames = extensions};
  VkDevice device;
  TRY(vkCreateDevice(physical, &creation, NULL, &device));
  VkQueue queue;
  vkGetDeviceQueue(device, 0, 0, &queue);

  phasec_vulkan vulkan = {instance, physical, device, &creation, queue, 0};
  phasec_device *gpu;
  v12.shaderInt8 = VK_FALSE;
  REFUSED(phasec_device_open_vulkan(&vulkan, &gpu));
  v12.shaderInt8 = VK_TRUE;
  TRY(phasec_device_open_vulkan(&vulkan, &gpu));
  phasec_model *model;
  TRY(phasec_model_open(gpu, line_object(), &model));
  puts(phasec_model_target(model));

  VkBufferCreateInfo wanted = {
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = sizeof(Arrays),
      .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer buffer;
  TRY(vkCreateBuffer(device, &wanted, NULL, &buffer));
  VkMemoryAllocateFlagsInfo flags = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo room = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                               4096};
  VkDeviceMemory memory;
  TRY(vkAllocateMemory(device, &room, NULL, &memory));
  TRY(vkBindBufferMemory(device, buffer, memory, 0));
  Arrays *host, *lent;
  TRY(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&host));
  *host = (Arrays){.x = {0, 1, 2, 3, 4}, .before = 7, .after = 7};
  TRY(phasec_lend_buffer(gpu, buffer, sizeof(Arrays), (void **)&lent));

  VkCommandPoolCreateInfo family = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  VkCommandPool pool;
  TRY(vkCreateCommandPool(device, &family, NULL, &pool));
  VkCommandBufferAllocateInfo one = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
      .commandBufferCount = 1};
  VkCommandBuffer commands;
  TRY(vkAllocateCommandBuffers(device, &one, &commands));
  VkCommandBufferBeginInfo begin = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  TRY(vkBeginCommandBuffer(commands, &begin));
  TRY(phasec_device_set_command_buffer(gpu, commands));
  TRY(line_fit(model, 1, &lent->x[2], &lent->x[4]));
  TRY(line_line(model, 5, lent->x, lent->y, lent->above));
  REFUSED(phasec_device_wait(gpu));
  TRY(phasec_device_set_command_buffer(gpu, NULL));
  TRY(vkEndCommandBuffer(commands));

  // Nothing has run yet. Each submission then adds 1 to the slope.
  VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                       .pCommandBuffers = &commands};
  for (int frame = 0; frame < 3; ++frame) {
    TRY(frame && vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE));
    TRY(vkQueueWaitIdle(queue));
    printf("%g %g, %d %d %d %d\n", host->y[1], host->y[4], host->before,
           host->above[2], host->above[4], host->after);
  }

  // On its own queue, a step that comes back is recorded once.
  for (int step = 0; step < 5; ++step)
    TRY(line_fit(model, 1, &lent->x[2], &lent->x[4]));
  float slope = 0;
  TRY(phasec_tensor_read(model, "slope", &slope, sizeof(slope)));
  printf("slope %g\n", slope);

  Arrays elsewhere;
  REFUSED(line_line(model, 5, elsewhere.x, lent->y, lent->above));
  REFUSED(phasec_take_back_buffer(gpu, &elsewhere));
  TRY(phasec_take_back_buffer(gpu, lent));
  phasec_model_close(model);
  phasec_device_close(gpu);
  vkDestroyCommandPool(device, pool, NULL);
  vkDestroyBuffer(device, buffer, NULL);
  vkFreeMemory(device, memory, NULL);
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(instance, NULL);

  // An object with nothing but shaders takes even lavapipe.
  TRY(phasec_device_open_best(line_object(), &gpu));
  puts(phasec_device_name(gpu));
  phasec_device_close(gpu);
}
