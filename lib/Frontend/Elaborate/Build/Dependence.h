// What the values of a kernel that is being built follow from.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_DEPENDENCE_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_DEPENDENCE_H

#include "mlir/IR/ValueRange.h"

namespace phasec::frontend {

/// The items, iterations and other arguments of regions that `roots` follow
/// from.
llvm::SmallVector<mlir::Value> variablesOf(mlir::ValueRange roots);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_DEPENDENCE_H
