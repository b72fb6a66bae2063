// Making pipelines of shaders, and dispatching them singly or as a whole step.

#include "Session.h"
#include "phasec/Abi/Shaders.h"
#include "phasec/Runtime/Dependencies.h"
#include "phasec/Runtime/VulkanDevice.h"

#include <algorithm>
#include <cstring>

namespace phasec::runtime {
namespace vulkan {
namespace {

/// A binary's image is SPIR-V, or else a word that counts the bytes of a
/// pipeline cache, those bytes, and then SPIR-V.
struct Shader {
  static Result<Shader> read(const Binary &binary) {
    constexpr uint32_t magic = 0x07230203, headerWords = 5, opCapability = 17;
    Shader shader;
    std::string_view image = binary.image;
    uint32_t first = magic;
    std::memcpy(&first, image.data(), std::min(image.size(), sizeof(first)));
    if (first != magic && sizeof(first) + first <= image.size()) {
      shader.cache = image.substr(sizeof(first), first);
      image.remove_prefix(sizeof(first) + first);
    }
    std::vector<uint32_t> &words = shader.words;
    words.resize(image.size() / sizeof(uint32_t));
    if (words.size() <= headerWords)
      return error("the shader '", binary.entry, "' is damaged");
    std::memcpy(words.data(), image.data(), words.size() * sizeof(uint32_t));
    for (size_t at = headerWords;
         at + 1 < words.size() && words[at] == (2 << 16 | opCapability);
         at += 2)
      shader.capabilities.insert(words[at + 1]);
    return shader;
  }

  std::string_view cache;
  std::vector<uint32_t> words;
  std::set<uint32_t> capabilities;
};

struct Pipeline {
  Owned<VkPipelineCache> cache;
  Owned<VkPipeline> pipeline;
};

/// A driver passes over a cache that another driver or GPU wrote.
Result<Pipeline> makePipeline(const Session &session, const Binary &binary,
                              int64_t subgroupWidth) {
  const Connection &gpu = session.gpu;
  std::string action = "compile kernel '" + binary.entry + "'";
  Result<Shader> shader = Shader::read(binary);
  PHASEC_TRY(shader.status());
  auto cache = gpu.make(gpu.vkCreatePipelineCache, gpu.vkDestroyPipelineCache,
                        {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                         .initialDataSize = shader->cache.size(),
                         .pInitialData = shader->cache.data()},
                        action);
  PHASEC_TRY(cache.status());
  auto module = gpu.make(gpu.vkCreateShaderModule, gpu.vkDestroyShaderModule,
                         {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                          .codeSize = shader->words.size() * sizeof(uint32_t),
                          .pCode = shader->words.data()},
                         action);
  PHASEC_TRY(module.status());

  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
      .sType =
          VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(subgroupWidth)};
  // A device that cannot be asked for a width has only this one.
  bool canAsk =
      gpu.adapter.v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
  // lavapipe takes a subgroup's barrier for the workgroup's, and abandons the
  // subgroups that reach more of them than the last one does.
  VkBool32 runsInStep = gpu.adapter.v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
  VkSpecializationMapEntry entry{abi::runsInStepConstant, 0,
                                 sizeof(runsInStep)};
  VkSpecializationInfo constants{1, &entry, sizeof(runsInStep), &runsInStep};
  VkComputePipelineCreateInfo wanted{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = gpu.adapter.features.hasStatistics()
                   ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
                   : VkPipelineCreateFlags(),
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = canAsk ? &width : nullptr,
                .flags =
                    VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module->get(),
                .pName = binary.entry.c_str(),
                .pSpecializationInfo = &constants},
      .layout = session.layout.get()};
  VkPipeline pipeline = nullptr;
  PHASEC_TRY(check(gpu.vkCreateComputePipelines(gpu.device, cache->get(), 1,
                                                &wanted, nullptr, &pipeline),
                   action));
  return Pipeline{*cache, gpu.own(pipeline, gpu.vkDestroyPipeline)};
}

/// Each driver has statistics of its own. These are NVIDIA's.
KernelUsage usageOf(const Connection &gpu, VkPipeline pipeline) {
  auto list = reinterpret_cast<PFN_vkGetPipelineExecutableStatisticsKHR>(
      gpu.vkGetInstanceProcAddr(gpu.instance,
                                "vkGetPipelineExecutableStatisticsKHR"));
  KernelUsage usage;
  if (!list || !gpu.adapter.features.hasStatistics())
    return usage;
  VkPipelineExecutableInfoKHR shader{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
      .pipeline = pipeline};
  for (const VkPipelineExecutableStatisticKHR &each : enumerate(
           VkPipelineExecutableStatisticKHR{
               VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR},
           list, gpu.device, &shader)) {
    if (each.name == std::string_view("Register Count"))
      usage.registers = static_cast<int>(each.value.u64);
    if (each.name == std::string_view("Local Memory Size"))
      usage.localBytes = static_cast<int>(each.value.u64 & INT32_MAX);
  }
  return usage;
}

/// The blocks that a multiprocessor holds, by all that is known.
int64_t countResident(const Kernel &kernel, int64_t registers,
                      const TargetInfo &machine) {
  int64_t warps = kernel.threads / machine.subgroupWidth;
  int64_t blocks = machine.blocksHeld(kernel.localBytes, warps);
  // Each quarter of a multiprocessor has its own registers.
  while (blocks > 1 &&
         machine.shareOfRegisters((blocks * warps + 3) / 4 * 4) < registers)
    --blocks;
  return std::max<int64_t>(blocks, 1);
}

class VulkanCode final : public Code {
public:
  VulkanCode(Session &session, const TargetInfo &card)
      : session(session), gpu(session.gpu), card(card) {}
  ~VulkanCode() override { (void)session.queue.finish(); }

  Status add(const Kernel &kernel, const Binary &binary, int64_t width) {
    Owned<VkPipeline> &shared = byEntry[binary.entry];
    if (!shared) {
      Result<Pipeline> made = makePipeline(session, binary, width);
      PHASEC_TRY(made.status());
      shared = made->pipeline;
    }
    kernels.push_back(kernel);
    shaders.push_back(shared.get());
    KernelUsage &usage = usages.emplace_back(usageOf(gpu, shared.get()));
    if (card.hasMatrices() && gpu.adapter.multiprocessors.shaderSMCount)
      usage.residentBlocks =
          static_cast<int>(countResident(kernel, usage.registers, card));
    return {};
  }

  KernelUsage usage(uint32_t kernel) const override { return usages[kernel]; }

  Status launch(const Command &command) override {
    Result<VkCommandBuffer> commands = session.queue.next(/*isDispatch=*/true);
    PHASEC_TRY(commands.status());
    return dispatch(*commands, command);
  }

  Result<Replay> record(std::span<const Command> all) override {
    if (all.empty())
      return Replay();
    return Replay([this, commands = std::vector(all.begin(), all.end()),
                   recorded = Owned<VkCommandBuffer>(),
                   removals = uint64_t(0)]() mutable -> Status {
      // Another buffer may have come to lie at the same address.
      if (!recorded || removals != session.buffers.removals()) {
        Result<Owned<VkCommandBuffer>> fresh = recordInWaves(commands);
        PHASEC_TRY(fresh.status());
        recorded = *fresh;
        removals = session.buffers.removals();
      }
      return session.queue.submit(recorded);
    });
  }

private:
  /// A barrier makes everything wait. So commands go in *waves*, each as early
  /// as its dependences allow, and there is one barrier before each wave.
  Result<Owned<VkCommandBuffer>>
  recordInWaves(std::span<const Command> commands) {
    std::vector<size_t> waves;
    for (const std::vector<size_t> &earlier :
         findDependencies(kernels, commands)) {
      size_t wave = 0;
      for (size_t dependency : earlier)
        wave = std::max(wave, waves[dependency] + 1);
      waves.push_back(wave);
    }

    auto recorded =
        session.queue.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    PHASEC_TRY(recorded.status());
    VkCommandBuffer target = recorded->get();
    auto onlyDispatches = [&](size_t wave) {
      for (size_t i = 0; i < commands.size(); ++i)
        if (waves[i] == wave && commands[i].step.kind != Step::Kind::Launch)
          return false;
      return true;
    };
    for (size_t wave = 0, last = std::ranges::max(waves); wave <= last;
         ++wave) {
      session.queue.barrier(target, wave && onlyDispatches(wave - 1) &&
                                        onlyDispatches(wave));
      for (size_t i = 0; i < commands.size(); ++i)
        if (waves[i] == wave)
          PHASEC_TRY(commands[i].step.kind == Step::Kind::Launch
                         ? dispatch(target, commands[i])
                         : session.buffers.clear(target, commands[i].regions[0],
                                                 session.zeros));
    }
    PHASEC_TRY(session.queue.end(target));
    return recorded;
  }

  Status dispatch(VkCommandBuffer target, const Command &command) {
    VkPipeline pipeline = shaders[command.step.index];
    words.assign(abi::FirstParameter, 0);
    words[abi::FurtherParameters] =
        reinterpret_cast<uint64_t>(session.parameters.address);
    for (Region region : command.regions)
      words.push_back(reinterpret_cast<uint64_t>(region.address));

    // All launches share one table, so each waits for the last to have read it.
    if (words.size() > abi::pushWords) {
      session.queue.barrier(target);
      PHASEC_TRY(session.buffers.update(
          target,
          {session.parameters.address,
           (words.size() - abi::pushWords) * sizeof(uint64_t)},
          &words[abi::pushWords]));
      session.queue.barrier(target);
    }
    words.resize(abi::pushWords);
    gpu.vkCmdBindPipeline(target, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    gpu.vkCmdPushConstants(target, session.layout.get(),
                           VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           abi::pushWords * sizeof(uint64_t), words.data());
    gpu.vkCmdDispatch(target, countWorkgroups(command), 1, 1);
    return {};
  }

  /// Kernels stride, so blocks beyond those that fit at once only queue. That
  /// pays if their work is uneven, and hides a wrong estimate of how many fit.
  /// But each block adds its own sums, and a large one starts slowly.
  uint32_t countWorkgroups(const Command &command) const {
    // More than any GPU holds, and few enough to cost little without items.
    constexpr int64_t unknown = 4096;
    const Kernel &kernel = kernels[command.step.index];
    int64_t resident = usages[command.step.index].residentBlocks;
    bool adds = std::ranges::count(kernel.parameters, Access::Accumulate,
                                   &Parameter::access);
    int64_t rounds = resident == 1 || adds ? 1 : 4;
    uint32_t wanted = resident ? resident * card.multiprocessors *
                                     (kernel.uneven ? 16 : rounds)
                               : unknown * (kernel.uneven ? 16 : 1);
    return countBlocks(
        kernel, command.items,
        std::min(wanted,
                 gpu.adapter.properties.limits.maxComputeWorkGroupCount[0]));
  }

  Session &session;
  const Connection &gpu;
  TargetInfo card;
  std::map<std::string, Owned<VkPipeline>> byEntry;
  // By kernel.
  std::vector<Kernel> kernels;
  std::vector<VkPipeline> shaders;
  std::vector<KernelUsage> usages;
  /// Of the latest dispatch.
  std::vector<uint64_t> words;
};

Status checkCapabilities(const Adapter &adapter, const Binary &binary) {
  Result<Shader> shader = Shader::read(binary);
  PHASEC_TRY(shader.status());
  std::string missing = adapter.features.listMissing(shader->capabilities);
  if (missing.empty())
    return {};
  return error("kernel '", binary.entry, "' needs ", missing,
               ", which the device lacks");
}

} // namespace

Status runSubgroup(Session &session, const Binary &shader, int64_t width,
                   Region parameter) {
  VulkanCode code(session, TargetInfo::vulkan(static_cast<int>(width)));
  PHASEC_TRY(code.add({}, shader, width));
  PHASEC_TRY(code.launch({.regions = {parameter}, .items = 1}));
  return session.queue.finish();
}

} // namespace vulkan

Result<std::string> VulkanDevice::assemble(const Binary &spirv) const {
  const vulkan::Connection &gpu = session->gpu;
  PHASEC_TRY(vulkan::checkCapabilities(gpu.adapter, spirv));
  auto made =
      vulkan::makePipeline(*session, spirv, info().target.subgroupWidth);
  PHASEC_TRY(made.status());
  auto read = [&](size_t &bytes, void *data) {
    return vulkan::check(
        gpu.vkGetPipelineCacheData(gpu.device, made->cache.get(), &bytes, data),
        "read a pipeline cache");
  };
  size_t bytes = 0;
  PHASEC_TRY(read(bytes, nullptr));
  std::string image(sizeof(uint32_t) + bytes, 0);
  PHASEC_TRY(read(bytes, image.data() + sizeof(uint32_t)));
  auto count = static_cast<uint32_t>(bytes);
  std::memcpy(image.data(), &count, sizeof(count));
  return image.substr(0, sizeof(count) + bytes) + spirv.image;
}

Status VulkanDevice::checkSuits(const Kernel &kernel, const Binary &binary,
                                const TargetInfo &machine) const {
  const vulkan::Adapter &adapter = session->gpu.adapter;
  int64_t width = machine.subgroupWidth;
  if (!adapter.hasWidth(width))
    return error("it needs subgroups of ", width, " threads");
  if (machine.hasMatrices() && !info().target.hasMatrices())
    return error("it needs cooperative matrices of 16 by 8 by 16, with their "
                 "elements in the lanes where it expects them");
  auto exceeds = [&](const auto &need, const char *what, const auto &limit) {
    return error("kernel '", kernel.symbol, "' needs ", need, what,
                 ", but this device gives a workgroup ", limit);
  };
  if (int64_t most = adapter.mostSubgroups(width) * width;
      kernel.threads > most)
    return exceeds(kernel.threads, " threads", most);
  if (uint32_t most = adapter.properties.limits.maxComputeSharedMemorySize;
      kernel.localBytes > most)
    return exceeds(formatBytes(kernel.localBytes), " of shared memory",
                   formatBytes(most));
  if (size_t most = session->parameters.bytes / sizeof(uint64_t);
      kernel.parameters.size() > most)
    return exceeds(kernel.parameters.size(), " tensors", most);
  return vulkan::checkCapabilities(adapter, binary);
}

Result<std::unique_ptr<Code>>
VulkanDevice::load(const Plan &plan, std::span<const Binary> binaries,
                   const TargetInfo &machine) {
  assert(binaries.size() == plan.kernels.size());
  auto code = std::make_unique<vulkan::VulkanCode>(*session, info().target);
  for (size_t i = 0; i < binaries.size(); ++i) {
    PHASEC_TRY(checkSuits(plan.kernels[i], binaries[i], machine));
    PHASEC_TRY(code->add(plan.kernels[i], binaries[i], machine.subgroupWidth));
  }
  return code;
}

} // namespace phasec::runtime
