// What each launch must move and compute, estimated from its tile kernel.

#include "phasec/Pipeline/Costs.h"

#include "phasec/Conversion/Measure.h"
#include "phasec/Pipeline/Scheduled.h"

using namespace phasec;

llvm::Expected<std::vector<pipeline::KernelCost>>
pipeline::estimateCosts(const frontend::Request &request,
                        const TargetInfo &machine) {
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  std::vector<KernelCost> costs;
  for (auto kernel : scheduled->module->getOps<tile::KernelOp>())
    costs.push_back({conversion::estimateCost(kernel, conversion::boundOf),
                     conversion::isCountedOnDevice(kernel)});
  return costs;
}
