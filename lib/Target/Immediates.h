// Keeps constants out of the register operands of wgmma.

#ifndef PHASEC_TARGET_IMMEDIATES_H
#define PHASEC_TARGET_IMMEDIATES_H

#include "llvm/IR/Function.h"

namespace phasec::target {

/// If two `wgmma` share an operand A with a constant in it, as a layer's padded
/// input has, ptxas of CUDA 12.9 and 13.0 sets that register only for
/// the second. Here each constant gets a zero that ptxas cannot see.
/// This follows optimisation, which finds more constants.
void hideImmediates(llvm::Function &function);

} // namespace phasec::target

#endif // PHASEC_TARGET_IMMEDIATES_H
