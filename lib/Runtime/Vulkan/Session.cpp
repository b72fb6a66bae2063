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
  auto zeros = session->buffers.allocate(word, /*isMapped=*/true);
  PHASEC_TRY(zeros.status());
  std::memset(zeros->mapped, 0, word);
  session->zeros = zeros->address;
  auto table = session->buffers.allocate(parameterBytes, /*isMapped=*/false);
  PHASEC_TRY(table.status());
  session->parameters = {table->address, parameterBytes};
  return session;
}

} // namespace phasec::runtime::vulkan
