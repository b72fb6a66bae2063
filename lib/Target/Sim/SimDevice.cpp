// cuda-sim: a small GPU, simulated on one of the host's cores.

#include "SimDevice.h"

#include "Block.h"

#include <sys/mman.h>

namespace phasec::target::sim {

using namespace runtime;

namespace {

/// Few, so that kernels have to stride.
constexpr uint32_t residentBlocks = 3;
/// Unoptimised code gives each value a slot. Only the pages in use cost memory.
constexpr uint64_t stackBytes = 8 << 20, guardBytes = 64 << 10;

class SimCode final : public Code {
public:
  SimCode(Plan plan, std::vector<Entry> entries, std::shared_ptr<void> library,
          const std::vector<Region> &stacks, Memory shared,
          uint32_t subgroupWidth)
      : plan(std::move(plan)), entries(std::move(entries)),
        library(std::move(library)), stacks(stacks), shared(std::move(shared)),
        subgroupWidth(subgroupWidth) {}

  Status launch(const Command &command) override {
    const Kernel &kernel = plan.kernels[command.step.index];
    Launch launch{.plan = plan,
                  .kernel = kernel,
                  .entry = entries[command.step.index],
                  .regions = command.regions,
                  .shared = {shared.region().address, kernel.localBytes},
                  .stacks = stacks,
                  .blocks = countBlocks(kernel, command.items, residentBlocks),
                  .subgroupWidth = subgroupWidth};
    for (uint32_t block = 0; block < launch.blocks; ++block)
      if (Status status = runBlock(launch, block); !status.ok())
        return error("cuda-sim: kernel '", kernel.symbol, "', block ", block,
                     ", ", status.message());
    return {};
  }

private:
  Plan plan;
  std::vector<Entry> entries;
  std::shared_ptr<void> library;
  const std::vector<Region> &stacks;
  Memory shared;
  uint32_t subgroupWidth;
};

} // namespace

SimDevice::SimDevice(const TargetInfo &machine)
    : HostDevice({Kind::CudaSim, "cuda-sim",
                  "simulated GPU (" + machine.name() + ")", machine}) {}

SimDevice::~SimDevice() {
  for (Region stack : stacks)
    munmap(stack.address - guardBytes, guardBytes + stackBytes);
}

Status SimDevice::reserveStacks(uint32_t threads) {
  while (stacks.size() < threads) {
    void *mapping =
        mmap(nullptr, guardBytes + stackBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
      return outOfMemoryOn("cuda-sim for the stacks of ", threads, " threads");
    madvise(mapping, guardBytes + stackBytes, MADV_NOHUGEPAGE);
    mprotect(mapping, guardBytes, PROT_NONE);
    // Staggered tops keep a warp's frames out of each other's cache sets.
    stacks.push_back({static_cast<std::byte *>(mapping) + guardBytes,
                      stackBytes - stacks.size() % 32 * 128});
  }
  return {};
}

Result<std::unique_ptr<Code>> SimDevice::load(const Plan &plan,
                                              std::vector<Entry> entries,
                                              std::shared_ptr<void> library) {
  const TargetInfo &machine = info().target;
  for (const Kernel &kernel : plan.kernels) {
    if (kernel.threads > machine.threadsPerBlock ||
        kernel.localBytes > machine.sharedPerBlock)
      return error("kernel '", kernel.symbol, "' does not fit ", machine.name(),
                   ": it has ", kernel.threads, " threads and ",
                   formatBytes(kernel.localBytes), " of shared memory");
    PHASEC_TRY(reserveStacks(kernel.threads));
  }
  Result<Memory> shared = allocate(machine.sharedPerBlock);
  PHASEC_TRY(shared.status());
  return std::make_unique<SimCode>(plan, std::move(entries), std::move(library),
                                   stacks, std::move(*shared),
                                   machine.subgroupWidth);
}

} // namespace phasec::target::sim
