// A GPU's approximate instructions, with errors of the size that PTX allows.
//
// The hardware interpolates in tables, so it is exact where they begin: at
// powers of two, at whole exponents and at an angle of zero.

#include "Approximations.h"

#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace phasec::target::sim {
namespace {

class Approximator {
public:
  Approximator(IRBuilder<> &builder, Value *x) : builder(builder), x(x) {}

  /// Rounding it is already half of the error allowed, and is what takes
  /// 41 / 41 below 1.
  Value *reciprocal() { return builder.CreateFDiv(number(1), x); }

  /// Within 2^-23 of the root, once it is rounded.
  Value *root(bool isInverse) {
    Type *wide = builder.getDoubleTy();
    Value *exact = builder.CreateUnaryIntrinsic(Intrinsic::sqrt,
                                                builder.CreateFPExt(x, wide));
    Value *one = ConstantFP::get(wide, 1);
    if (isInverse)
      exact = builder.CreateFDiv(one, exact);
    Value *factor = builder.CreateFAdd(
        one, builder.CreateFPExt(error(0x1p-24, isPowerOfTwo()), wide));
    return builder.CreateFPTrunc(builder.CreateFMul(exact, factor),
                                 x->getType());
  }

  /// Within two units in the last place.
  Value *exponential() {
    Value *isWhole = builder.CreateFCmpOEQ(x, exactly(Intrinsic::floor));
    Value *exact = exactly(Intrinsic::exp2);
    Value *off = builder.CreateFMA(exact, error(0x1p-24, isWhole), exact);
    return builder.CreateSelect(builder.CreateFCmpUNO(off, off), exact, off);
  }

  /// Within 2^-22 near 1, and elsewhere within that part of the result.
  Value *logarithm() {
    Value *exact = exactly(Intrinsic::log2);
    Value *size = builder.CreateMinNum(
        builder.CreateMaxNum(
            builder.CreateUnaryIntrinsic(Intrinsic::fabs, exact), number(1)),
        number(128));
    return builder.CreateFMA(size, error(0x1p-23, isPowerOfTwo()), exact);
  }

  /// Within 2^-20.9.
  Value *wave(Intrinsic::ID function) {
    Value *off = builder.CreateFAdd(
        exactly(function),
        error(0x1.8p-22, builder.CreateFCmpOEQ(x, number(0))));
    return builder.CreateMinimum(builder.CreateMaximum(off, number(-1)),
                                 number(1));
  }

private:
  Value *number(double value) { return ConstantFP::get(x->getType(), value); }
  Value *bits() { return builder.CreateBitCast(x, builder.getInt32Ty()); }
  Value *exactly(Intrinsic::ID function) {
    return builder.CreateUnaryIntrinsic(function, x);
  }
  Value *isPowerOfTwo() {
    return builder.CreateIsNull(builder.CreateAnd(bits(), 0x7fffff));
  }

  /// `size`, with a sign that is a hash of the operand.
  Value *error(double size, Value *isExact) {
    Value *hash = builder.CreateMul(
        builder.CreateXor(bits(), builder.CreateLShr(bits(), 15)),
        builder.getInt32(0x9e3779b9));
    Value *off = builder.CreateSelect(builder.CreateIsNeg(hash), number(-size),
                                      number(size));
    return builder.CreateSelect(isExact, number(0), off);
  }

  IRBuilder<> &builder;
  Value *x;
};

} // namespace

Value *emitApproximation(IRBuilder<> &builder, CallInst &call) {
  if (call.arg_empty())
    return nullptr;
  Approximator last(builder, call.getArgOperand(call.arg_size() - 1));
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_ex2_approx:
  case Intrinsic::nvvm_ex2_approx_ftz:
    return last.exponential();
  case Intrinsic::nvvm_lg2_approx_f:
  case Intrinsic::nvvm_lg2_approx_ftz_f:
    return last.logarithm();
  case Intrinsic::nvvm_sin_approx_f:
  case Intrinsic::nvvm_sin_approx_ftz_f:
    return last.wave(Intrinsic::sin);
  case Intrinsic::nvvm_cos_approx_f:
  case Intrinsic::nvvm_cos_approx_ftz_f:
    return last.wave(Intrinsic::cos);
  case Intrinsic::nvvm_sqrt_approx_f:
  case Intrinsic::nvvm_sqrt_approx_ftz_f:
    return last.root(/*isInverse=*/false);
  case Intrinsic::nvvm_rsqrt_approx_f:
  case Intrinsic::nvvm_rsqrt_approx_ftz_f:
    return last.root(/*isInverse=*/true);
  case Intrinsic::nvvm_rcp_approx_ftz_f:
    return last.reciprocal();
  case Intrinsic::nvvm_div_approx_f:
  case Intrinsic::nvvm_div_approx_ftz_f:
  case Intrinsic::nvvm_div_full:
  case Intrinsic::nvvm_div_full_ftz:
    return builder.CreateFMul(call.getArgOperand(0), last.reciprocal());
  default:
    return nullptr;
  }
}

} // namespace phasec::target::sim
