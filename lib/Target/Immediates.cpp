// Joins the constant operands of wgmma with a thread's second coordinate.

#include "Immediates.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

/// LLVM leaves a constant's rounding for ptxas to fold.
static bool isFoldable(Value *value, unsigned depth = 0) {
  if (isa<Constant>(value))
    return true;
  auto *made = dyn_cast<Instruction>(value);
  if (!made || depth == MaxAnalysisRecursionDepth || isa<LoadInst>(made))
    return false;
  auto *call = dyn_cast<CallInst>(made);
  auto operands = call ? call->args() : made->operands();
  return !operands.empty() && all_of(operands, [&](Value *operand) {
    return isFoldable(operand, depth + 1);
  });
}

void phasec::target::hideImmediates(Function &function) {
  IRBuilder<> builder(function.getContext());
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    auto *assembly =
        call ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;
    if (!assembly || !assembly->getAsmString().starts_with("wgmma."))
      continue;
    builder.SetInsertPoint(call);
    for (Use &operand : call->args())
      if (operand->getType()->isIntegerTy(32) && isFoldable(operand))
        // Blocks have one dimension.
        operand = builder.CreateOr(
            builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_y, {}),
            operand);
  }
}
