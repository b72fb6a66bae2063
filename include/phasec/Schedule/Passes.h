// The passes that divide kernels into launches.

#ifndef PHASEC_SCHEDULE_PASSES_H
#define PHASEC_SCHEDULE_PASSES_H

#include "phasec/Dialect/Plan/Ops.h"

#include "mlir/Pass/Pass.h"

namespace phasec::schedule {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Plan/SchedulePasses.h.inc"

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_PASSES_H
