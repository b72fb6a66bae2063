// A program's launches, each with its time and its work against the device's
// limits.

#ifndef PHASEC_TOOL_LAUNCHTABLE_H
#define PHASEC_TOOL_LAUNCHTABLE_H

#include "Console.h"

#include "phasec/Pipeline/Costs.h"

namespace phasec::tool {

struct Launch {
  runtime::StepProfile profile;
  /// Of all its items.
  pipeline::Cost cost;
};

void sayLaunches(std::span<const Launch> launches,
                 const runtime::Device::Info &device);

std::vector<Report> reportLaunches(std::span<const Launch> launches,
                                   const runtime::Device::Info &device);

} // namespace phasec::tool

#endif // PHASEC_TOOL_LAUNCHTABLE_H
