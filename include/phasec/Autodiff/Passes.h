// The passes that replace derivatives by ordinary ops.

#ifndef PHASEC_AUTODIFF_PASSES_H
#define PHASEC_AUTODIFF_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace phasec::autodiff {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Phase/AutodiffPasses.h.inc"

/// Adds `phase-make-tangents`, `phase-separate-linear` and `phase-transpose`.
void addPasses(mlir::OpPassManager &passes);

} // namespace phasec::autodiff

#endif // PHASEC_AUTODIFF_PASSES_H
