// Which tangents may go unused, and which factors may then be infinite. Where
// both meet, the derivative would be zero times infinity.

#ifndef PHASEC_LIB_AUTODIFF_USAGE_H
#define PHASEC_LIB_AUTODIFF_USAGE_H

#include "Dependence.h"
#include "phasec/Dialect/Phase/Accuracy.h"

namespace phasec::autodiff {

/// On a `select` that clips elements, as the tangent of a `max` does, and does
/// not choose between results.
inline constexpr llvm::StringLiteral clipsName = "clips";

/// How much of the result of each linear product may go unused.
using Usage = llvm::DenseMap<mlir::Operation *, phase::Unused>;

/// `root` is the tangent that is pulled back through `block`.
Usage findUsage(mlir::Block &block, const Dependence &linear, mlir::Value root);

/// Lets one operand of a product or a quotient absorb the other, if there is
/// reason to. ReLUs are everywhere, so what they clip only absorbs a pole,
/// and not a value that was NaN from the start.
void absorbIfNeeded(mlir::Operation *op, unsigned operand,
                    phase::Unused unused);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_USAGE_H
