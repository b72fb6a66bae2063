// Folds, merges equal ops, and removes what no write depends on.

#ifndef PHASEC_DIALECT_PHASE_SIMPLIFY_H
#define PHASEC_DIALECT_PHASE_SIMPLIFY_H

#include "mlir/Pass/Pass.h"

namespace phasec::phase {

std::unique_ptr<mlir::Pass> createSimplifyPass();

/// Runs `phase-simplify` on one `phase.kernel` or `tile.kernel`. Any op in it
/// may be replaced; a loop that loses results keeps its attributes.
void simplify(mlir::Operation *kernel);

/// Folds and merges the ops inside a loop or a branch, and leaves dead ones.
/// The op itself keeps its results.
void foldInside(mlir::Operation *op);

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_SIMPLIFY_H
