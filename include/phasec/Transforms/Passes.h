// The passes that fit kernels to a machine, within the phase and tile dialects.

#ifndef PHASEC_TRANSFORMS_PASSES_H
#define PHASEC_TRANSFORMS_PASSES_H

#include "phasec/Transforms/TargetOption.h"

#include "mlir/Pass/Pass.h"

namespace phasec::transforms {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Tile/TransformsPasses.h.inc"

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_PASSES_H
