// The steps that phase-simplify repeats until none changes anything.

#ifndef PHASEC_LIB_DIALECT_PHASE_REWRITES_H
#define PHASEC_LIB_DIALECT_PHASE_REWRITES_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::phase {

/// A simpler value for the result of an op without regions, or null. New ops go
/// just before `op`. The result itself means that `op` was changed in place.
mlir::Value foldValue(mlir::Operation *op);

/// Redirects the uses of those results and carried values of a loop or a branch
/// that are known without running it. Returns whether there were any.
bool forwardResults(mlir::Operation *op);

/// Erases the ops, results and carried values that no write depends on. Returns
/// whether there were any.
bool removeDeadCode(mlir::Operation *kernel);

/// The same comparison of integers, if `compare` tests a word's leading bits as
/// a fraction. Else null.
mlir::Value compareWords(mlir::arith::CmpFOp compare);

} // namespace phasec::phase

#endif // PHASEC_LIB_DIALECT_PHASE_REWRITES_H
