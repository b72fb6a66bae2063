// What an NVVM intrinsic is to the simulator.

#ifndef PHASEC_TARGET_SIM_INTRINSICS_H
#define PHASEC_TARGET_SIM_INTRINSICS_H

#include "Thread.h"

#include "llvm/IR/IRBuilder.h"

namespace phasec::target::sim {

/// Where a `Thread` keeps the special register that it reads.
std::optional<size_t> registerOffset(llvm::Intrinsic::ID id);

std::optional<Collective> collectiveOf(llvm::Intrinsic::ID id);

/// The host's counterpart of an arithmetic instruction, or null.
llvm::Value *emitMath(llvm::IRBuilder<> &builder, llvm::CallInst &call);

/// `cvt.rn.bf16x2.f32` of the call's two arguments.
llvm::Value *emitBrainPair(llvm::IRBuilder<> &builder, llvm::CallInst &call,
                           bool rectified);

} // namespace phasec::target::sim

#endif // PHASEC_TARGET_SIM_INTRINSICS_H
