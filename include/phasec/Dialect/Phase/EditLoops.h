// Changes to loops that MLIR cannot make in place.

#ifndef PHASEC_DIALECT_PHASE_EDITLOOPS_H
#define PHASEC_DIALECT_PHASE_EDITLOOPS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::phase {

/// Takes a loop's body, for another loop to have. The loop must then be erased.
std::unique_ptr<mlir::Block> takeBody(mlir::Operation *loop);

/// Replaces a scan by one that also carries these values, after its own.
ScanOp carryAlso(ScanOp scan, mlir::ValueRange inits, mlir::ValueRange nexts);

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_EDITLOOPS_H
