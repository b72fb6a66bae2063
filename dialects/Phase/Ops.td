// All ops of the phase dialect.

#ifndef PHASEC_PHASE_OPS_TD
#define PHASEC_PHASE_OPS_TD

include "Phase/Base.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

include "Phase/ArrayOps.td"
include "Phase/DerivativeOps.td"
include "Phase/LoopOps.td"
include "Phase/ModuleOps.td"
include "Phase/TableOps.td"

#endif // PHASEC_PHASE_OPS_TD
