// The device that runs kernels on the host's cores.

#ifndef PHASEC_RUNTIME_CPUDEVICE_H
#define PHASEC_RUNTIME_CPUDEVICE_H

#include "phasec/Runtime/HostDevice.h"

namespace phasec::runtime {

class ThreadPool;

using CpuFunction = void (*)(void *const *pointers, int32_t worker,
                             int32_t workers);

class CpuDevice final : public HostDevice {
public:
  /// Zero workers means one for each core that the process may use.
  explicit CpuDevice(unsigned workers = 0);
  ~CpuDevice() override;

  /// Takes a function for each kernel, and whatever keeps them in memory.
  Result<std::unique_ptr<Code>> load(const Plan &plan,
                                     std::vector<CpuFunction> functions,
                                     std::shared_ptr<void> library = nullptr);

  Status clear(Region region) override;

private:
  class CpuCode;
  struct Accumulator {
    size_t parameter;
    /// Within a worker's copies.
    uint64_t offset;
  };

  void launch(const Kernel &kernel, CpuFunction function,
              const Command &command);
  unsigned reserveCopies(unsigned workers, uint64_t bytes);

  std::unique_ptr<ThreadPool> pool;
  /// The workers' own accumulators; all zero between launches.
  Memory copies;
  /// A launch's lists, which are kept so that the next allocates nothing.
  std::vector<Accumulator> accumulators;
  std::vector<void *> pointers;
};

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_CPUDEVICE_H
