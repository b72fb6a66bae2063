// `phase.jvp` and `phase.grad`, which `phase-expand-derivatives` removes.

#ifndef PHASEC_DIALECT_PHASE_TRANSFORMS_H
#define PHASEC_DIALECT_PHASE_TRANSFORMS_H

#include "phasec/Dialect/Phase/Ops.h"

#define GET_OP_CLASSES
#include "Phase/Transforms.h.inc"

#endif // PHASEC_DIALECT_PHASE_TRANSFORMS_H
