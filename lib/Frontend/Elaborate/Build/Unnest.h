// Keeps deeply nested branches from making a backward pass quadratic.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_UNNEST_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_UNNEST_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::frontend {

/// A backward pass recomputes a branch once for each that is around it. So this
/// cuts a deep nest of scf.if into shallow ones that stand side by side.
void unnestBranches(phase::KernelOp kernel);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_UNNEST_H
