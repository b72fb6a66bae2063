// Unit attributes by which one stage tells a later one what it knows of an op.
// Dropping one loses only speed, except for `exact`.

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

/// On a tensor for which source has asked for `precision f32`. It has no narrow
/// copy, and its products and their derivatives round nothing.
inline constexpr llvm::StringLiteral exact = "exact";

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_MARKS_H
