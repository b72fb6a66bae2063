// Running one block of a kernel, with its threads as fibers.

#ifndef PHASEC_LIB_TARGET_SIM_BLOCK_H
#define PHASEC_LIB_TARGET_SIM_BLOCK_H

#include "Thread.h"
#include "phasec/Runtime/Device.h"

namespace phasec::target::sim {

struct Launch {
  const runtime::Plan &plan;
  const runtime::Kernel &kernel;
  Entry entry;
  /// One for each parameter.
  std::span<const runtime::Region> regions;
  runtime::Region shared;
  /// One for each thread.
  std::span<const runtime::Region> stacks;
  uint32_t blocks, subgroupWidth;
};

/// Stops at the first fault, and describes it.
runtime::Status runBlock(const Launch &launch, uint32_t block);

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_BLOCK_H
