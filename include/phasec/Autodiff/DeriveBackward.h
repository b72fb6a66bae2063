// A kernel's backward pass as programs of its own, for a caller that applies
// the chain rule itself.

#ifndef PHASEC_AUTODIFF_DERIVEBACKWARD_H
#define PHASEC_AUTODIFF_DERIVEBACKWARD_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

struct BackwardRequest {
  /// A program of one kernel and its sweeps, whose own derivatives have been
  /// expanded.
  phase::ProgramOp forward;
  /// The arguments and tensors that get gradients.
  llvm::SmallVector<phase::TensorOp> wanted;
  /// For each set of directions, the arguments and tensors that have one. No
  /// sweep reads those.
  llvm::SmallVector<llvm::SmallVector<phase::TensorOp>> moving;
  /// Whether the forward pass keeps a top-level value for the backward pass,
  /// which otherwise computes it again.
  llvm::function_ref<bool(mlir::Value)> isKept;
  /// Whether a kept array needs only the digits of `f16`.
  llvm::function_ref<bool(mlir::Value)> isNarrow;
};

bool isReadBySweep(phase::ProgramOp program, phase::TensorOp tensor);

/// Adds the program "@backward". The caller first zeroes the gradients.
///
/// "@backward" takes `cotangent:R` for each float result R, and adds the
/// gradient of the sum of `cotangent:R * R` to `gradient:A` for each wanted A.
/// For each A of the set N of `moving`, it takes `directionN:A`. It then uses
/// R's derivative along one set after another in place of R, and gives that as
/// `tangent:R`; if nothing is wanted, that is all that it does. If nothing
/// moves, the forward program gains the results `kept:N`, which it takes. A
/// narrow one is `f16`, and counts in the unit `kept:N.unit`.
void deriveBackward(const BackwardRequest &request);

} // namespace phasec::autodiff

#endif // PHASEC_AUTODIFF_DERIVEBACKWARD_H
