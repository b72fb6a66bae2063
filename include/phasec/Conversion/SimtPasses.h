// The passes that take simt ops to a machine, or to the simulator.

#ifndef PHASEC_CONVERSION_SIMTPASSES_H
#define PHASEC_CONVERSION_SIMTPASSES_H

#include "phasec/Transforms/TargetOption.h"

#include "mlir/Pass/Pass.h"

namespace phasec::conversion {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Simt/SimtPasses.h.inc"

/// Lets a context load the simt dialect and what it is lowered to.
void registerSimtDialects(mlir::DialectRegistry &registry);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SIMTPASSES_H
