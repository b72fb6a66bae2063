// Unit attributes by which one stage tells a later one what it knows of an op.
// Dropping one loses only speed, except for `hidesPoles`, `exact` and
// `ofGroup`.

#ifndef PHASEC_DIALECT_PHASE_MARKS_H
#define PHASEC_DIALECT_PHASE_MARKS_H

#include "llvm/ADT/StringRef.h"

namespace phasec::phase {

/// On a kernel that only sets a flag if one tensor is not all finite. The
/// tensor is a gradient, which begins each step as zeros.
inline constexpr llvm::StringLiteral checksGradient = "checks_gradient";

/// On a tensor of indices, in lists. Neighbouring items are likely to walk the
/// same list.
inline constexpr llvm::StringLiteral holdsLists = "holds_lists";

/// On the gradient of a shared table, whose terms may be rounded as those of a
/// parameter's are.
inline constexpr llvm::StringLiteral holdsGradient = "holds_gradient";

/// On the read of a vector that a sweep has computed in place of the items. It
/// may be infinite, as if they had taken a quotient or a logarithm.
inline constexpr llvm::StringLiteral hidesPoles = "hides_poles";

/// On a tensor for which source has asked for `precision f32`. It has no narrow
/// copy, and its products and their derivatives round nothing.
inline constexpr llvm::StringLiteral exact = "exact";

/// On a sum, a difference, a product, a minimum or a maximum of arrays, for
/// which source has asked for `precision f16`.
inline constexpr llvm::StringLiteral inHalves = "in_halves";

/// On a table or a sink in a launch with segments. It views only the row of the
/// block's group. A weight gradient past the last row adds nothing.
inline constexpr llvm::StringLiteral ofGroup = "of_group";

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_MARKS_H
