// Attributes that make an op's arithmetic stricter. Unlike marks, they are part
// of what the op means.

#ifndef PHASEC_DIALECT_PHASE_ACCURACY_H
#define PHASEC_DIALECT_PHASE_ACCURACY_H

#include "mlir/Pass/Pass.h"

namespace phasec::phase {

/// On an `arith.divf` or a `math.sqrt` that must be correctly rounded.
inline constexpr llvm::StringLiteral correctlyRounded = "correctly_rounded";

/// Adds that attribute where it is needed.
std::unique_ptr<mlir::Pass> createRoundCorrectlyPass();

/// Whether an angle is `c * (y - floor(y + 0.5))`, where `c` is at most a turn.
/// A sine need not reduce it again.
bool isReducedAngle(mlir::Value angle);

/// How much of a value may go unused, which leaves zeros in its cotangent.
enum class Unused : uint8_t {
  Nothing,
  /// Elements that lose in a `min`, a `max` or a ReLU.
  Clipped,
  /// Any of its elements, but not all of them.
  Part,
  All
};

/// On an `arith.mulf`, an `arith.divf` or a `phase.outer_add`, with an `Unused`
/// for each operand. An operand with any but `Nothing` absorbs: where it is
/// zero so is the result, even if the other is infinite or NaN. An outer
/// product promises that only where the whole vector is zero. On a
/// `phase.linear`, it is only for the outer product that differentiates it.
inline constexpr llvm::StringLiteral absorbsName = "absorbs";

Unused absorption(mlir::Operation *op, unsigned operand);

/// Raises that operand's absorption to `unused`.
void absorb(mlir::Operation *op, unsigned operand, Unused unused);

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_ACCURACY_H
