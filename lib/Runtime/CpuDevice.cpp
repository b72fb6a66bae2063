// The device that runs kernels on the host's cores.

#include "phasec/Runtime/CpuDevice.h"

#include "Platform/Host.h"
#include "ThreadPool.h"

#include <algorithm>
#include <cstring>

namespace phasec::runtime {
namespace {

/// The most that the workers' own accumulators take in all.
constexpr uint64_t copyBudget = 1 << 30;
/// Less than this is not worth handing to another core.
constexpr uint64_t parallelBytes = 128 << 10;
constexpr uint64_t cacheLine = 64;

Device::Info describeCpu(unsigned workers) {
  return {Device::Kind::Cpu, "cpu",
          platform::cpuName() + " (" + std::to_string(workers) +
              (workers == 1 ? " thread)" : " threads)")};
}

uint64_t roundToLines(uint64_t bytes) {
  return (bytes + cacheLine - 1) / cacheLine * cacheLine;
}

/// A worker's part of a range of bytes, in whole cache lines.
std::pair<uint64_t, uint64_t> shareOf(uint64_t bytes, unsigned worker,
                                      unsigned workers) {
  uint64_t share = roundToLines(bytes / workers + 1);
  return {std::min(bytes, share * worker),
          std::min(bytes, share * (worker + 1))};
}

void drain(float *__restrict sum, float *__restrict copy, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i)
    sum[i] += copy[i];
  std::fill_n(copy, count, 0.0F);
}

} // namespace

class CpuDevice::CpuCode final : public Code {
public:
  CpuCode(CpuDevice &device, std::vector<Kernel> kernels,
          std::vector<CpuFunction> functions, std::shared_ptr<void> library)
      : device(device), kernels(std::move(kernels)),
        functions(std::move(functions)), library(std::move(library)) {}

  Status launch(const Command &command) override {
    uint32_t index = command.step.index;
    device.launch(kernels[index], functions[index], command);
    return {};
  }

  KernelUsage usage(uint32_t kernel) const override {
    return {.localBytes = static_cast<int>(kernels[kernel].localBytes)};
  }

private:
  CpuDevice &device;
  std::vector<Kernel> kernels;
  std::vector<CpuFunction> functions;
  std::shared_ptr<void> library;
};

CpuDevice::CpuDevice(unsigned workers)
    : HostDevice(describeCpu(workers ? workers : platform::usableCores())),
      pool(std::make_unique<ThreadPool>(
          workers ? workers : platform::usableCores(), 0)) {}

CpuDevice::~CpuDevice() = default;

Result<std::unique_ptr<Code>>
CpuDevice::load(const Plan &plan, std::vector<CpuFunction> functions,
                std::shared_ptr<void> library) {
  assert(functions.size() == plan.kernels.size());
  for (const Kernel &kernel : plan.kernels) {
    if (kernel.localBytes <= pool->localBytes())
      continue;
    auto larger = std::make_unique<ThreadPool>(
        std::min<uint64_t>(pool->size(), availableBytes() / kernel.localBytes),
        kernel.localBytes);
    if (larger->size() == 0)
      return outOfMemoryOn("cpu: kernel '", kernel.symbol,
                           "' needs a stack of ",
                           formatBytes(kernel.localBytes));
    pool = std::move(larger);
  }
  return std::make_unique<CpuCode>(*this, plan.kernels, std::move(functions),
                                   std::move(library));
}

Status CpuDevice::clear(Region region) {
  unsigned workers =
      std::clamp<uint64_t>(region.bytes / parallelBytes, 1, pool->size());
  pool->run(workers, [&](unsigned worker) {
    auto [begin, end] = shareOf(region.bytes, worker, workers);
    std::memset(region.address + begin, 0, end - begin);
  });
  return {};
}

/// Gives how many of the workers can run if all but the first need `bytes`.
unsigned CpuDevice::reserveCopies(unsigned workers, uint64_t bytes) {
  if (bytes == 0)
    return workers;
  uint64_t count = std::min<uint64_t>(workers - 1, copyBudget / bytes);
  for (; count * bytes > copies.region().bytes; count /= 2) {
    if (Result<Memory> larger = allocate(count * bytes); larger.ok()) {
      copies = std::move(*larger);
      trim();
      break;
    }
  }
  return count + 1;
}

void CpuDevice::launch(const Kernel &kernel, CpuFunction function,
                       const Command &command) {
  const std::vector<Region> &regions = command.regions;
  accumulators.clear();
  uint64_t stride = 0;
  for (size_t i = 0; i < regions.size(); ++i) {
    if (kernel.parameters[i].access == Access::Accumulate) {
      accumulators.push_back({i, stride});
      stride += roundToLines(regions[i].bytes) + cacheLine;
    }
  }
  unsigned workers =
      reserveCopies(countBlocks(kernel, command.items, pool->size()), stride);
  auto copyOf = [&](Accumulator accumulator, unsigned worker) {
    return copies.region().address + (worker - 1) * stride + accumulator.offset;
  };

  pointers.clear();
  for (unsigned worker = 0; worker < workers; ++worker)
    for (Region region : regions)
      pointers.push_back(region.address);
  for (unsigned worker = 1; worker < workers; ++worker)
    for (Accumulator accumulator : accumulators)
      pointers[worker * regions.size() + accumulator.parameter] =
          copyOf(accumulator, worker);
  pool->run(workers, [&](unsigned worker) {
    function(pointers.data() + worker * regions.size(), worker, workers);
  });
  if (workers == 1 || accumulators.empty())
    return;

  // A piece of the sum stays in the L1 cache while every copy is added to it.
  constexpr uint64_t piece = 4096;
  unsigned adders = std::clamp<uint64_t>((workers - 1) * stride / parallelBytes,
                                         1, pool->size());
  pool->run(adders, [&](unsigned adder) {
    for (Accumulator accumulator : accumulators) {
      Region sum = regions[accumulator.parameter];
      auto [begin, end] = shareOf(sum.bytes, adder, adders);
      for (uint64_t at = begin; at < end; at += piece)
        for (unsigned worker = 1; worker < workers; ++worker)
          drain(reinterpret_cast<float *>(sum.address + at),
                reinterpret_cast<float *>(copyOf(accumulator, worker) + at),
                std::min(piece, end - at) / sizeof(float));
    }
  });
}

} // namespace phasec::runtime
