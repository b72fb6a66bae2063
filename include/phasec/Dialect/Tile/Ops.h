// The tile dialect: kernels as they are launched, and their schedules.

#ifndef PHASEC_DIALECT_TILE_OPS_H
#define PHASEC_DIALECT_TILE_OPS_H

#include "phasec/Dialect/Phase/Ops.h"

#include "Tile/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "Tile/Attributes.h.inc"

#define GET_OP_CLASSES
#include "Tile/Ops.h.inc"

#endif // PHASEC_DIALECT_TILE_OPS_H
