// A GPU's approximate instructions, with errors of the size that PTX allows.

#ifndef PHASEC_TARGET_SIM_APPROXIMATIONS_H
#define PHASEC_TARGET_SIM_APPROXIMATIONS_H

#include "llvm/IR/IRBuilder.h"

namespace phasec::target::sim {

/// Null if the call is not such an instruction. The error depends only on the
/// operands. It is not the hardware's own, but a program that the one breaks,
/// the other is likely to break too.
llvm::Value *emitApproximation(llvm::IRBuilder<> &builder,
                               llvm::CallInst &call);

} // namespace phasec::target::sim

#endif // PHASEC_TARGET_SIM_APPROXIMATIONS_H
