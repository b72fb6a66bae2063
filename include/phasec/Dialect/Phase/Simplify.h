// Folds, merges equal ops, and removes what no write depends on.

#ifndef PHASEC_DIALECT_PHASE_SIMPLIFY_H
#define PHASEC_DIALECT_PHASE_SIMPLIFY_H

#include "mlir/Pass/Pass.h"

namespace phasec::phase {

std::unique_ptr<mlir::Pass> createSimplifyPass();

/// Runs `phase-simplify` on one `phase.kernel` or `tile.kernel`. Any op in it
/// may be replaced; a loop that loses results keeps its attributes.
void simplify(mlir::Operation *kernel);

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_SIMPLIFY_H
