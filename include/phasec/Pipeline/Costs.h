// What each launch must move and compute, estimated from its tile kernel.

#ifndef PHASEC_PIPELINE_COSTS_H
#define PHASEC_PIPELINE_COSTS_H

#include "phasec/CostModel/Cost.h"
#include "phasec/Frontend/Request.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::pipeline {

using costmodel::Cost;

struct KernelCost {
  /// If every loop runs to its bound.
  Cost perItem;
  /// Whether earlier launches decide how many items it has.
  bool countedOnDevice = false;
};

/// One for each kernel of the request's plan, in its order.
llvm::Expected<std::vector<KernelCost>>
estimateCosts(const frontend::Request &request, const TargetInfo &machine);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_COSTS_H
