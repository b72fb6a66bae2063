// Runs a compute shader on two files, and prints the second as it then is.
//
//   dispatch SHADER.spv GROUPS WEIGHTS ROWS

#include "gpu.h"

int main(int argc, char **argv) {
  require(argc == 5, "give", "SHADER.spv GROUPS WEIGHTS ROWS");
  Gpu gpu = openGpu();
  Mapped buffers[] = {loadBuffer(gpu, argv[3]), loadBuffer(gpu, argv[4])};
  VkCommandBuffer commands = beginCommands(gpu);
  bindCompute(commands, loadCompute(gpu, argv[1], buffers, 2));
  vkCmdDispatch(commands, strtol(argv[2], NULL, 10), 1, 1);
  runCommands(gpu, commands);
  return !fwrite(buffers[1].bytes, buffers[1].size, 1, stdout);
}
