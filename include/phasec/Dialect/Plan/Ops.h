// The plan dialect: what the runtime does, in order.

#ifndef PHASEC_DIALECT_PLAN_OPS_H
#define PHASEC_DIALECT_PLAN_OPS_H

#include "phasec/Dialect/Tile/Ops.h"

#include "Plan/Dialect.h.inc"

#define GET_OP_CLASSES
#include "Plan/Ops.h.inc"

#endif // PHASEC_DIALECT_PLAN_OPS_H
