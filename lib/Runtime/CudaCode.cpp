// Assembling, loading and launching GPU kernels, singly and as graphs.

#include "CudaPace.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/Dependencies.h"

#include <algorithm>

namespace phasec::runtime {

using namespace cuda;

namespace {

/// One launch's blocks, out of all that share a kernel's items.
struct GridPart {
  uint32_t first = 0, blocks = 0, all = 0;
};

/// How often a graph gives way to single launches, which can be timed. It is a
/// prime, so that they meet work that a program does only every so many steps.
constexpr uint64_t timingPeriod = 61;

/// The driver takes a pointer to each of a kernel's arguments. It ignores the
/// last two here, unless the kernel was compiled for a watchdog.
struct Arguments {
  void assign(const Command &command, GridPart part) {
    values.clear();
    pointers.clear();
    for (Region region : command.regions)
      values.push_back(addressOf(region.address));
    values.push_back(part.first);
    values.push_back(part.all);
    for (Address &value : values)
      pointers.push_back(&value);
  }
  std::vector<Address> values;
  std::vector<void *> pointers;
};

/// For the driver's ptxas.
struct JitOptions {
  static constexpr unsigned count = 3;
  char log[4096] = {};
  JitOption options[count] = {ErrorLog, ErrorLogBytes, LineInfo};
  void *values[count] = {log, reinterpret_cast<void *>(sizeof(log) - 1),
                         reinterpret_cast<void *>(1)};
};

class CudaCode final : public Code {
public:
  CudaCode(const Session &gpu, bool hasWatchdog)
      : gpu(gpu), hasWatchdog(hasWatchdog) {}

  ~CudaCode() override {
    gpu.cuStreamSynchronize(gpu.stream);
    for (Module module : modules)
      gpu.cuModuleUnload(module);
  }

  Status add(const Kernel &kernel, const Binary &binary) {
    if (hasWatchdog) {
      Result<Pace> pace = Pace::create(gpu);
      PHASEC_TRY(pace.status());
      paces.push_back(std::move(*pace));
    }
    kernels.push_back(kernel);
    auto [first, isNew] = firsts.try_emplace(binary.entry, functions.size());
    if (isNew)
      return loadFunction(kernel, binary);
    functions.push_back(functions[first->second]);
    usages.push_back(usages[first->second]);
    return {};
  }

  KernelUsage usage(uint32_t kernel) const override { return usages[kernel]; }

  Status launch(const Command &command) override {
    if (!hasWatchdog)
      return launchPart(command, firstPart(command, 1));
    Pace &pace = paces[command.step.index];
    int64_t rounds = countRounds(command);
    GridPart part = firstPart(command, pace.launchesFor(rounds));
    return pace.time(rounds, [&]() -> Status {
      for (; part.first < part.all; part.first += part.blocks) {
        part.blocks = std::min(part.blocks, part.all - part.first);
        PHASEC_TRY(launchPart(command, part));
      }
      return {};
    });
  }

  Result<Replay> record(std::span<const Command> all) override {
    // The driver refuses a node that clears nothing.
    std::vector<Command> commands;
    for (const Command &command : all)
      if (command.step.kind == Step::Kind::Launch || command.regions[0].bytes)
        commands.push_back(command);
    if (commands.empty())
      return Replay();

    constexpr std::string_view action = "build a graph";
    Graph graph = nullptr;
    PHASEC_TRY(gpu.check(gpu.cuGraphCreate(&graph, 0), action));
    std::shared_ptr<OpaqueGraph> owner(graph, gpu.cuGraphDestroy);
    auto dependencies = findDependencies(kernels, commands);
    std::vector<Node> nodes(commands.size());
    for (size_t i = 0; i < commands.size(); ++i) {
      std::vector<Node> earlier;
      for (size_t dependency : dependencies[i])
        earlier.push_back(nodes[dependency]);
      PHASEC_TRY(
          gpu.check(addNode(nodes[i], graph, earlier, commands[i]), action));
    }

    Executable executable = nullptr;
    PHASEC_TRY(gpu.check(gpu.cuGraphInstantiateWithFlags(&executable, graph, 0),
                         action));
    // The driver frees a graph that is running when it has finished.
    std::shared_ptr<OpaqueExecutable> kept(executable, gpu.cuGraphExecDestroy);
    return Replay([this, kept, commands, runs = uint64_t(0)]() mutable {
      if (hasWatchdog && (runs++ % timingPeriod == 0 || !areShort(commands)))
        return launchEach(commands);
      return gpu.check(gpu.cuGraphLaunch(kept.get(), gpu.stream),
                       "launch a graph");
    });
  }

private:
  Status loadFunction(const Kernel &kernel, const Binary &binary) {
    auto check = [&](Outcome outcome) {
      return gpu.check(outcome, "load kernel '" + kernel.symbol + "'");
    };
    Module module = nullptr;
    JitOptions jit;
    Outcome outcome =
        gpu.cuModuleLoadDataEx(&module, binary.image.c_str(), JitOptions::count,
                               jit.options, jit.values);
    if (outcome == UnsupportedPtxVersion)
      return error("the NVIDIA driver is too old for its PTX");
    if (outcome != Success)
      return error(check(outcome), *jit.log ? "\n" : "", jit.log);
    modules.push_back(module);

    Function function = nullptr;
    KernelUsage usage;
    PHASEC_TRY(check(
        gpu.cuModuleGetFunction(&function, module, binary.entry.c_str())));
    // A kernel has to ask for more than 48 KiB.
    if (kernel.localBytes > 0)
      PHASEC_TRY(check(gpu.cuFuncSetAttribute(function, MaxDynamicSharedBytes,
                                              kernel.localBytes)));
    PHASEC_TRY(
        check(gpu.cuFuncGetAttribute(&usage.registers, Registers, function)));
    PHASEC_TRY(
        check(gpu.cuFuncGetAttribute(&usage.localBytes, LocalBytes, function)));
    PHASEC_TRY(check(gpu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &usage.residentBlocks, function, kernel.threads, kernel.localBytes)));
    if (usage.residentBlocks < 1)
      return error("kernel '", kernel.symbol,
                   "' does not fit this GPU: it has ", kernel.threads,
                   " threads of ", usage.registers, " registers");
    functions.push_back(function);
    usages.push_back(usage);
    return {};
  }

  uint32_t residentBlocks(const Command &command) const {
    return usages[command.step.index].residentBlocks * gpu.multiprocessors;
  }

  uint32_t mostBlocks(const Command &command) const {
    return countBlocks(kernels[command.step.index], command.items, UINT32_MAX);
  }

  int64_t countRounds(const Command &command) const {
    return (mostBlocks(command) - 1) / residentBlocks(command) + 1;
  }

  /// Kernels stride, so blocks beyond those that fit at once only queue. That
  /// pays if their work is uneven: the next starts wherever one ends.
  GridPart firstPart(const Command &command, int64_t launches) const {
    int64_t most = mostBlocks(command);
    int64_t limit = residentBlocks(command) *
                    int64_t(kernels[command.step.index].uneven ? 16 : 1);
    int64_t blocks = std::min((most - 1) / launches + 1, limit);
    return {.blocks = static_cast<uint32_t>(blocks),
            .all = static_cast<uint32_t>(std::min(blocks * launches, most))};
  }

  Status launchPart(const Command &command, GridPart part) {
    KernelNode node = describeLaunch(command, part);
    Outcome outcome = gpu.cuLaunchKernel(node.function, node.grid[0], 1, 1,
                                         node.block[0], 1, 1, node.sharedBytes,
                                         gpu.stream, node.parameters, nullptr);
    if (outcome == Success)
      return {};
    return gpu.check(outcome, "launch kernel '" +
                                  kernels[command.step.index].symbol + "'");
  }

  /// Whether each is known to be short enough for the watchdog as one launch.
  bool areShort(std::span<const Command> commands) {
    return std::ranges::all_of(commands, [&](const Command &command) {
      return command.step.kind != Step::Kind::Launch ||
             paces[command.step.index].launchesFor(countRounds(command)) == 1;
    });
  }

  Status launchEach(std::span<const Command> commands) {
    for (const Command &command : commands) {
      if (command.step.kind == Step::Kind::Launch) {
        PHASEC_TRY(launch(command));
        continue;
      }
      Region region = command.regions[0];
      PHASEC_TRY(gpu.check(gpu.cuMemsetD8Async(addressOf(region.address), 0,
                                               region.bytes, gpu.stream),
                           "clear memory"));
    }
    return {};
  }

  KernelNode describeLaunch(const Command &command, GridPart part) {
    arguments.assign(command, part);
    uint32_t index = command.step.index;
    const Kernel &kernel = kernels[index];
    return {.function = functions[index],
            .grid = {part.blocks, 1, 1},
            .block = {kernel.threads, 1, 1},
            .sharedBytes = kernel.localBytes,
            .parameters = arguments.pointers.data(),
            .extra = nullptr};
  }

  Outcome addNode(Node &node, Graph graph, const std::vector<Node> &earlier,
                  const Command &command) {
    if (command.step.kind == Step::Kind::Launch) {
      KernelNode launch = describeLaunch(command, firstPart(command, 1));
      return gpu.cuGraphAddKernelNode(&node, graph, earlier.data(),
                                      earlier.size(), &launch);
    }
    Region region = command.regions[0];
    unsigned element = (addressOf(region.address) | region.bytes) % 4 ? 1 : 4;
    MemsetNode clear{.address = addressOf(region.address),
                     .pitch = 0,
                     .value = 0,
                     .elementBytes = element,
                     .width = region.bytes / element,
                     .height = 1};
    return gpu.cuGraphAddMemsetNode(&node, graph, earlier.data(),
                                    earlier.size(), &clear, gpu.context);
  }

  const Session &gpu;
  bool hasWatchdog;
  /// Of the latest launch, which the driver copies.
  Arguments arguments;
  std::vector<Module> modules;
  /// The first kernel with each entry.
  std::map<std::string, size_t> firsts;
  // By kernel.
  std::vector<Kernel> kernels;
  std::vector<Function> functions;
  std::vector<KernelUsage> usages;
  /// Only with a watchdog.
  std::vector<Pace> paces;
};

} // namespace

Result<std::string> CudaDevice::assemble(std::string ptx) const {
  const Session &gpu = *session;
  constexpr std::string_view action = "assemble PTX";
  PHASEC_TRY(gpu.check(gpu.cuCtxSetCurrent(gpu.context), action));

  // The linker keeps these, and writes to them, until it is destroyed.
  JitOptions jit;
  Linker linker = nullptr;
  PHASEC_TRY(gpu.check(
      gpu.cuLinkCreate_v2(JitOptions::count, jit.options, jit.values, &linker),
      action));
  std::shared_ptr<OpaqueLinker> owner(linker, gpu.cuLinkDestroy);

  void *cubin = nullptr;
  size_t bytes = 0;
  Outcome outcome =
      gpu.cuLinkAddData_v2(linker, inputPtx, ptx.data(), ptx.size() + 1,
                           "phasec.ptx", 0, nullptr, nullptr);
  if (outcome == Success)
    outcome = gpu.cuLinkComplete(linker, &cubin, &bytes);
  if (outcome != Success)
    return error(gpu.check(outcome, action), *jit.log ? "\n" : "", jit.log);
  return std::string(static_cast<const char *>(cubin), bytes);
}

Status CudaDevice::checkShared(const Kernel &kernel) const {
  if (kernel.localBytes <= static_cast<uint32_t>(session->maxSharedBytes))
    return {};
  return error("kernel '", kernel.symbol, "' needs ",
               formatBytes(kernel.localBytes),
               " of shared memory, but this GPU gives a block ",
               formatBytes(session->maxSharedBytes));
}

Result<std::unique_ptr<Code>>
CudaDevice::load(const Plan &plan, std::span<const Binary> binaries) {
  assert(binaries.size() == plan.kernels.size());
  for (const Kernel &kernel : plan.kernels)
    PHASEC_TRY(checkShared(kernel));
  auto code = std::make_unique<CudaCode>(*session, info().target.hasWatchdog);
  for (size_t i = 0; i < binaries.size(); ++i)
    PHASEC_TRY(code->add(plan.kernels[i], binaries[i]));
  return code;
}

} // namespace phasec::runtime
