// Builds the ops that replace one simt op.

#include "Rewriter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

// In integers, since most CPUs need a library call even to move LLVM's
// `bfloat`.
Value SimtRewriter::roundToBf16(Value value) {
  Value bits = bitcast(i32, value);
  Value isOdd = create<arith::AndIOp>(create<arith::ShRUIOp>(bits, integer(16)),
                                      integer(1));
  Value half = create<arith::AddIOp>(isOdd, integer(0x7fff));
  Value rounded =
      create<arith::ShRUIOp>(create<arith::AddIOp>(bits, half), integer(16));
  Value isNan = create<arith::CmpFOp>(arith::CmpFPredicate::UNO, value, value);
  return create<arith::TruncIOp>(
      builder.getI16Type(),
      create<arith::SelectOp>(isNan, integer(0x7fff), rounded));
}

Value SimtRewriter::roundApart(simt::RoundOp round) {
  Value pair = create<LLVM::PoisonOp>(round.getType());
  for (int side : {0, 1}) {
    Value value = round.getOperand(side);
    if (round.getRelu()) {
      Value zero = create<arith::ConstantOp>(builder.getZeroAttr(f32));
      value = create<arith::SelectOp>(
          create<arith::CmpFOp>(arith::CmpFPredicate::OLE, value, zero), zero,
          value);
    }
    if (simt::isBf16(pair))
      value = roundToBf16(value);
    else
      value = create<arith::TruncFOp>(builder.getF16Type(), value);
    pair = create<LLVM::InsertElementOp>(pair, value, integer(side));
  }
  return pair;
}

// Without a sign, floats are in the same order as their bits.
Value SimtRewriter::maxOfIntegers(simt::PairMaxOp max) {
  Value first = halves(max.getA(), builder.getI16Type());
  return bitcast(i32, create<LLVM::SMaxOp>(
                          first, halves(max.getB(), builder.getI16Type())));
}

Value conversion::appendParameter(LLVM::LLVMFuncOp kernel, Type type) {
  auto parameters = llvm::to_vector(kernel.getArgumentTypes());
  parameters.push_back(type);
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(
      kernel.getFunctionType().getReturnType(), parameters));
  return kernel.front().addArgument(type, kernel.getLoc());
}
