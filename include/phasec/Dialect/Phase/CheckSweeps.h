// Rejects a use of scratch whose result or derivative would be wrong.

#ifndef PHASEC_DIALECT_PHASE_CHECKSWEEPS_H
#define PHASEC_DIALECT_PHASE_CHECKSWEEPS_H

#include "mlir/Pass/Pass.h"

namespace phasec::phase {

std::unique_ptr<mlir::Pass> createCheckSweepsPass();

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_CHECKSWEEPS_H
