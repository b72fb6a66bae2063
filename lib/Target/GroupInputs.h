// Keeps ptxas from miscompiling the register operands of wgmma.

#ifndef PHASEC_TARGET_GROUPINPUTS_H
#define PHASEC_TARGET_GROUPINPUTS_H

#include "llvm/IR/Function.h"

namespace phasec::target {

/// ptxas of CUDA 12.9 and 13.0 gets two kinds of operand A wrong. If two
/// `wgmma` share one with a constant in it, as a layer's padded input has, it
/// sets that register only for the second. And it loads a loop's next input
/// into the registers that a running `wgmma` is still reading.
///
/// Here each such operand is joined with a zero that ptxas cannot see, and so
/// gets a register of its own. This follows optimisation, which finds more.
void hideGroupInputs(llvm::Function &function);

} // namespace phasec::target

#endif // PHASEC_TARGET_GROUPINPUTS_H
