// The passes that divide kernels into launches.

#ifndef PHASEC_SCHEDULE_PASSES_H
#define PHASEC_SCHEDULE_PASSES_H

#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Transforms/TargetOption.h"

#include "mlir/Pass/Pass.h"

namespace phasec::costmodel {
class Chooser;
} // namespace phasec::costmodel

namespace phasec::schedule {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Plan/SchedulePasses.h.inc"

/// The passes that give loops one form, however their source spells them.
void addLoopPasses(mlir::OpPassManager &passes, bool isGpu);

/// The pass with this chooser in place of the heuristic.
std::unique_ptr<mlir::Pass> createChoosePartitions(costmodel::Chooser &chooser);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_PASSES_H
