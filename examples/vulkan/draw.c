// Draws one picture with Vulkan, without a window. Each weights file becomes a
// storage buffer of the fragment shader, from binding 0 on. Nothing here comes
// from phasec, and the program's end frees what it made.
//
//   draw VERTEX.spv FRAGMENT.spv SIZE WEIGHTS... > picture.ppm

#include "gpu.h"

enum { MAX_SIZE = 4096 };
static const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;

static VkRenderPass makePass(Gpu gpu) {
  VkAttachmentDescription color = {.format = format,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                   .finalLayout =
                                       VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
  VkAttachmentReference use = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                  .pColorAttachments = &use};
  VkSubpassDependency thenCopy = {
      .dstSubpass = VK_SUBPASS_EXTERNAL,
      .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
      .dstStageMask = VK_PIPELINE_STAGE_TRANSFER_BIT,
      .srcAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT};
  VkRenderPassCreateInfo info = {
      INFO(RENDER_PASS_CREATE_INFO), .attachmentCount = 1,
      .pAttachments = &color,        .subpassCount = 1,
      .pSubpasses = &subpass,        .dependencyCount = 1,
      .pDependencies = &thenCopy};
  VkRenderPass pass;
  CHECK(vkCreateRenderPass(gpu.device, &info, NULL, &pass));
  return pass;
}

static VkFramebuffer makeTarget(Gpu gpu, VkRenderPass pass, uint32_t size,
                                VkImage *image) {
  VkImageCreateInfo info = {INFO(IMAGE_CREATE_INFO),
                            .imageType = VK_IMAGE_TYPE_2D,
                            .format = format,
                            .extent = {size, size, 1},
                            .mipLevels = 1,
                            .arrayLayers = 1,
                            .samples = VK_SAMPLE_COUNT_1_BIT,
                            .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                     VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
  CHECK(vkCreateImage(gpu.device, &info, NULL, image));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.device, *image, &needs);
  CHECK(vkBindImageMemory(gpu.device, *image, allocate(gpu, needs, 0), 0));

  VkImageViewCreateInfo viewInfo = {
      INFO(IMAGE_VIEW_CREATE_INFO), .image = *image,
      .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VkImageView view;
  CHECK(vkCreateImageView(gpu.device, &viewInfo, NULL, &view));
  VkFramebufferCreateInfo targetInfo = {INFO(FRAMEBUFFER_CREATE_INFO),
                                        .renderPass = pass,
                                        .attachmentCount = 1,
                                        .pAttachments = &view,
                                        .width = size,
                                        .height = size,
                                        .layers = 1};
  VkFramebuffer target;
  CHECK(vkCreateFramebuffer(gpu.device, &targetInfo, NULL, &target));
  return target;
}

static VkPipeline makePipeline(Gpu gpu, char **paths, VkPipelineLayout layout,
                               VkRenderPass pass, uint32_t size) {
  VkPipelineShaderStageCreateInfo stages[] = {
      loadStage(gpu, paths[0], VK_SHADER_STAGE_VERTEX_BIT),
      loadStage(gpu, paths[1], VK_SHADER_STAGE_FRAGMENT_BIT)};
  VkPipelineVertexInputStateCreateInfo noVertices = {
      INFO(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)};
  VkPipelineInputAssemblyStateCreateInfo triangles = {
      INFO(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  VkPipelineViewportStateCreateInfo viewport = {
      INFO(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1,
      .pViewports = &(VkViewport){0, 0, size, size, 0, 1}, .scissorCount = 1,
      .pScissors = &(VkRect2D){.extent = {size, size}}};
  VkPipelineRasterizationStateCreateInfo filled = {
      INFO(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1};
  VkPipelineMultisampleStateCreateInfo oneSample = {
      INFO(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  VkPipelineColorBlendStateCreateInfo opaque = {
      INFO(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = 1,
      .pAttachments =
          &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15}};
  VkGraphicsPipelineCreateInfo info = {INFO(GRAPHICS_PIPELINE_CREATE_INFO),
                                       .stageCount = 2,
                                       .pStages = stages,
                                       .pVertexInputState = &noVertices,
                                       .pInputAssemblyState = &triangles,
                                       .pViewportState = &viewport,
                                       .pRasterizationState = &filled,
                                       .pMultisampleState = &oneSample,
                                       .pColorBlendState = &opaque,
                                       .layout = layout,
                                       .renderPass = pass};
  VkPipeline pipeline;
  CHECK(vkCreateGraphicsPipelines(gpu.device, VK_NULL_HANDLE, 1, &info, NULL,
                                  &pipeline));
  return pipeline;
}

int main(int argc, char **argv) {
  long side = argc > 4 ? strtol(argv[3], NULL, 10) : 0;
  require(side > 0 && side <= MAX_SIZE && argc <= 4 + MAX_BUFFERS, "give",
          "VERTEX.spv FRAGMENT.spv SIZE WEIGHTS...");
  uint32_t size = side;
  Gpu gpu = openGpu();
  Mapped buffers[MAX_BUFFERS];
  for (int i = 4; i < argc; ++i)
    buffers[i - 4] = loadBuffer(gpu, argv[i]);
  VkPipelineLayout layout;
  VkDescriptorSet weights = bindBuffers(gpu, buffers, argc - 4, &layout);
  VkRenderPass pass = makePass(gpu);
  VkPipeline pipeline = makePipeline(gpu, argv + 1, layout, pass, size);
  VkImage image;
  VkRenderPassBeginInfo target = {
      INFO(RENDER_PASS_BEGIN_INFO), .renderPass = pass,
      .framebuffer = makeTarget(gpu, pass, size, &image),
      .renderArea.extent = {size, size}};
  size_t count = (size_t)size * size;
  Mapped pixels = makeBuffer(gpu, 4 * count, VK_BUFFER_USAGE_TRANSFER_DST_BIT);

  VkCommandBuffer commands = beginCommands(gpu);
  vkCmdBeginRenderPass(commands, &target, VK_SUBPASS_CONTENTS_INLINE);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0,
                          1, &weights, 0, NULL);
  vkCmdDraw(commands, 3, 1, 0, 0);
  vkCmdEndRenderPass(commands);
  VkBufferImageCopy whole = {
      .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
      .imageExtent = {size, size, 1}};
  vkCmdCopyImageToBuffer(commands, image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                         pixels.buffer, 1, &whole);
  runCommands(gpu, commands);

  printf("P6\n%u %u\n255\n", size, size);
  for (size_t i = 0; i < count; ++i)
    fwrite((char *)pixels.bytes + 4 * i, 1, 3, stdout);
  require(!fflush(stdout) && !ferror(stdout), "cannot write", "the picture");
  return 0;
}
