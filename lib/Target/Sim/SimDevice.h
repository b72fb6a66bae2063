// cuda-sim: a small GPU, simulated on one of the host's cores.

#ifndef PHASEC_LIB_TARGET_SIM_SIMDEVICE_H
#define PHASEC_LIB_TARGET_SIM_SIMDEVICE_H

#include "Thread.h"
#include "phasec/Runtime/HostDevice.h"

namespace phasec::target::sim {

class SimDevice final : public runtime::HostDevice {
public:
  explicit SimDevice(const TargetInfo &machine);
  ~SimDevice() override;

  /// Takes a function for each kernel, and whatever keeps them in memory.
  runtime::Result<std::unique_ptr<runtime::Code>>
  load(const runtime::Plan &plan, std::vector<Entry> entries,
       std::shared_ptr<void> library);

private:
  runtime::Status reserveStacks(uint32_t threads);

  /// One for each thread of the largest block so far.
  std::vector<runtime::Region> stacks;
};

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_SIMDEVICE_H
