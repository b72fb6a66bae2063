// Joins some operands of wgmma with a thread's second coordinate.

#include "GroupInputs.h"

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

/// Whether ptxas may give a value the register of another, to spare a move
/// where two paths join.
static bool meetsOthers(Value *value) {
  if (auto *cast = dyn_cast<BitCastInst>(value);
      cast && meetsOthers(cast->getOperand(0)))
    return true;
  return isa<PHINode>(value) || any_of(value->users(), IsaPred<PHINode>);
}

void phasec::target::hideGroupInputs(Function &function) {
  IRBuilder<> builder(function.getContext());
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    auto *assembly =
        call ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;
    if (!assembly || !assembly->getAsmString().starts_with("wgmma."))
      continue;
    builder.SetInsertPoint(call);
    bool goesOn = !assembly->getAsmString().contains("wait_group");
    for (Use &operand : call->args())
      if (operand->getType()->isIntegerTy(32) &&
          (isFoldable(operand) || (goesOn && meetsOthers(operand))))
        // Blocks have one dimension.
        operand = builder.CreateOr(
            builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_y, {}),
            operand);
  }
}
