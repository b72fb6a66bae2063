// All that a `VulkanDevice` and its code share.

#include "Session.h"

#include "phasec/Abi/Shaders.h"

#include <cstring>

namespace phasec::runtime::vulkan {

Session::Session(Connection connection, Owned<VkCommandPool> pool)
    : gpu(std::move(connection)), buffers(gpu), queue(gpu, std::move(pool)),
      stamps(gpu, queue), stopwatch(gpu, queue) {}

Result<std::unique_ptr<Session>> Session::start(Connection connection) {
  constexpr std::string_view action = "open the device";
  auto pool = connection.make(
      connection.vkCreateCommandPool, connection.vkDestroyCommandPool,
      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
       .queueFamilyIndex = connection.adapter.queueFamily},
      action);
  PHASEC_TRY(pool.status());
  auto session =
      std::make_unique<Session>(std::move(connection), std::move(*pool));
  const Connection &gpu = session->gpu;

  VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             abi::pushWords * sizeof(uint64_t)};
  auto layout =
      gpu.make(gpu.vkCreatePipelineLayout, gpu.vkDestroyPipelineLayout,
               {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                .pushConstantRangeCount = 1,
                .pPushConstantRanges = &pushed},
               action);
  PHASEC_TRY(layout.status());
  session->layout = *layout;

  constexpr uint64_t word = sizeof(uint32_t), parameterBytes = 65536;
  auto staging = session->buffers.allocate(stagingBytes, /*isMapped=*/true);
  PHASEC_TRY(staging.status());
  session->staging = *staging;
  auto words = session->buffers.allocate(2 * word, /*isMapped=*/true);
  PHASEC_TRY(words.status());
  std::memset(words->mapped, 0, 2 * word);
  session->fault = *words;
  session->zeros = words->address + word;
  auto table = session->buffers.allocate(parameterBytes, /*isMapped=*/false);
  PHASEC_TRY(table.status());
  session->parameters = {table->address, parameterBytes};
  return session;
}

Status Session::finish() {
  PHASEC_TRY(queue.finish());
  uint32_t number = 0;
  std::memcpy(&number, fault.mapped, sizeof(number));
  if (number == 0)
    return {};
  std::memset(fault.mapped, 0, sizeof(number));
  return error(gpu.adapter.name(), " cut short the loops of kernel '",
               shaderNames[number - 1],
               "', so its results are wrong; lavapipe allows a thread 65,535 "
               "iterations in all");
}

} // namespace phasec::runtime::vulkan
