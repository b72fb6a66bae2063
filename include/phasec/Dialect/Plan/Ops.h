// The plan dialect: what the runtime does, in order.

#ifndef PHASEC_DIALECT_PLAN_OPS_H
#define PHASEC_DIALECT_PLAN_OPS_H

#include "phasec/Dialect/Tile/Ops.h"

#include "Plan/Dialect.h.inc"

#define GET_OP_CLASSES
#include "Plan/Ops.h.inc"

namespace phasec::plan {

inline constexpr llvm::StringLiteral bundleName = "bundle";

/// The members that run for each of a kernel's items; 1 without a bundle.
int64_t bundleOf(phase::KernelOp kernel);

} // namespace phasec::plan

#endif // PHASEC_DIALECT_PLAN_OPS_H
