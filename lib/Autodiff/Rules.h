// The interfaces through which autodiff knows ops.

#ifndef PHASEC_LIB_AUTODIFF_RULES_H
#define PHASEC_LIB_AUTODIFF_RULES_H

#include "mlir/IR/OpDefinition.h"

namespace phasec::autodiff {
class Dependence;
class Tangents;
class Transposer;
} // namespace phasec::autodiff

#include "Phase/AutodiffRules.h.inc"

namespace phasec::autodiff {

/// Attaches all rules to their ops, once the phase dialect is loaded.
void registerRules(mlir::DialectRegistry &registry);

void attachTangentRules(mlir::MLIRContext &context);
void attachTransposeRules(mlir::MLIRContext &context);
void attachRegionTransposeRules(mlir::MLIRContext &context);

/// The first op in `block`, at any depth, that uses a value of `linear` in a
/// way that cannot be transposed; or null.
mlir::Operation *findNonlinear(mlir::Block &block, const Dependence &linear);

/// The first op that adds a value of `linear` to one that may not be zero; or
/// null. Only users' rules need this: elsewhere, such a value comes from a zero
/// tangent.
mlir::Operation *findAffine(mlir::Block &block, const Dependence &linear);

/// Whether `value` may be a term of a linear sum: it is linear, or plainly
/// zero.
bool isLinearOrZero(mlir::Value value, const Dependence &linear);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_RULES_H
