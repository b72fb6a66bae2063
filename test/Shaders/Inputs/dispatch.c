// Runs a compute shader on two files, and prints the second as it then is.
//
//   dispatch SHADER.spv GROUPS WEIGHTS ROWS

#include "gpu.h"

int main(int argc, char **argv) {
  require(argc == 5, "give", "SHADER.spv GROUPS WEIGHTS ROWS");
  Gpu gpu = openGpu();
  Mapped buffers[] = {loadBuffer(gpu, argv[3]), loadBuffer(gpu, argv[4])};
  VkComputePipelineCreateInfo info = {
      INFO(COMPUTE_PIPELINE_CREATE_INFO),
      .stage = loadStage(gpu, argv[1], VK_SHADER_STAGE_COMPUTE_BIT)};
  VkDescriptorSet set = bindBuffers(gpu, buffers, 2, &info.layout);
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, NULL,
                                 &pipeline));

  VkCommandBuffer commands = beginCommands(gpu);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, info.layout,
                          0, 1, &set, 0, NULL);
  vkCmdDispatch(commands, strtol(argv[2], NULL, 10), 1, 1);
  runCommands(gpu, commands);
  return !fwrite(buffers[1].bytes, buffers[1].size, 1, stdout);
}
