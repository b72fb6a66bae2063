// The NVVM intrinsics that the simulator knows.

#include "Intrinsics.h"

#include "Approximations.h"

#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace phasec::target::sim {

std::optional<size_t> registerOffset(Intrinsic::ID id) {
  switch (id) {
  case Intrinsic::nvvm_read_ptx_sreg_tid_x:
    return offsetof(Thread, index);
  case Intrinsic::nvvm_read_ptx_sreg_laneid:
    return offsetof(Thread, lane);
  case Intrinsic::nvvm_read_ptx_sreg_ntid_x:
    return offsetof(Thread, threads);
  case Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
    return offsetof(Thread, block);
  case Intrinsic::nvvm_read_ptx_sreg_nctaid_x:
    return offsetof(Thread, blocks);
  default:
    return std::nullopt;
  }
}

std::optional<Collective> collectiveOf(Intrinsic::ID id) {
  switch (id) {
  case Intrinsic::nvvm_barrier_cta_sync_aligned_all:
  case Intrinsic::nvvm_barrier_cta_sync_all:
    return Collective::Barrier;
  case Intrinsic::nvvm_barrier_cta_red_or_aligned_all:
  case Intrinsic::nvvm_barrier_cta_red_or_all:
    return Collective::BarrierOr;
  case Intrinsic::nvvm_bar_warp_sync:
    return Collective::WarpBarrier;
  case Intrinsic::nvvm_shfl_sync_idx_i32:
  case Intrinsic::nvvm_shfl_sync_idx_f32:
    return Collective::ShuffleIndex;
  case Intrinsic::nvvm_shfl_sync_bfly_i32:
  case Intrinsic::nvvm_shfl_sync_bfly_f32:
    return Collective::ShuffleButterfly;
  case Intrinsic::nvvm_shfl_sync_up_i32:
  case Intrinsic::nvvm_shfl_sync_up_f32:
    return Collective::ShuffleUp;
  case Intrinsic::nvvm_shfl_sync_down_i32:
  case Intrinsic::nvvm_shfl_sync_down_f32:
    return Collective::ShuffleDown;
  case Intrinsic::nvvm_vote_any_sync:
    return Collective::VoteAny;
  case Intrinsic::nvvm_vote_all_sync:
    return Collective::VoteAll;
  case Intrinsic::nvvm_vote_ballot_sync:
    return Collective::VoteBallot;
  case Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x1_b16:
  case Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x2_b16:
  case Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16:
    return Collective::LoadMatrix;
  case Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x1_trans_b16:
  case Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x2_trans_b16:
  case Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16:
    return Collective::LoadMatrixTransposed;
  case Intrinsic::nvvm_stmatrix_sync_aligned_m8n8_x4_b16:
    return Collective::StoreMatrix;
  case Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32:
  case Intrinsic::nvvm_mma_m16n8k16_row_col_bf16:
    return Collective::Mma;
  default:
    return std::nullopt;
  }
}

/// Each nibble of the last operand picks one of the others' eight bytes, or
/// with its top bit that byte's sign.
static Value *emitPermutation(IRBuilder<> &builder, CallInst &call) {
  auto operand = [&](unsigned index) {
    return builder.CreateZExt(call.getArgOperand(index), builder.getInt64Ty());
  };
  Value *bytes =
      builder.CreateOr(operand(0), builder.CreateShl(operand(1), 32));
  Value *result = builder.getInt32(0);
  for (unsigned at = 0; at < 4; ++at) {
    Value *nibble = builder.CreateLShr(operand(2), 4 * at);
    Value *byte = builder.CreateTrunc(
        builder.CreateLShr(bytes,
                           builder.CreateShl(builder.CreateAnd(nibble, 7), 3)),
        builder.getInt8Ty());
    byte =
        builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(nibble, 8)),
                             byte, builder.CreateAShr(byte, 7));
    result = builder.CreateOr(
        result,
        builder.CreateShl(builder.CreateZExt(byte, call.getType()), 8 * at));
  }
  return result;
}

// In integers, since the host's own conversion would be a library call.
Value *emitBrainPair(IRBuilder<> &builder, CallInst &call, bool rectified) {
  Value *pair = builder.getInt32(0);
  for (Value *value : call.args()) {
    Value *zero = Constant::getNullValue(value->getType());
    if (rectified)
      value =
          builder.CreateSelect(builder.CreateFCmpOLT(value, zero), zero, value);
    Value *bits = builder.CreateBitCast(value, builder.getInt32Ty());
    Value *half =
        builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1),
                          builder.getInt32(0x7fff));
    Value *rounded = builder.CreateSelect(
        builder.CreateFCmpUNO(value, value), builder.getInt32(0x7fff),
        builder.CreateLShr(builder.CreateAdd(bits, half), 16));
    pair = builder.CreateOr(builder.CreateShl(pair, 16), rounded);
  }
  return pair;
}

Value *emitMath(IRBuilder<> &builder, CallInst &call) {
  if (Value *result = emitApproximation(builder, call))
    return result;
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_ff2f16x2_rn:
  case Intrinsic::nvvm_ff2f16x2_rn_relu: {
    Value *pair = PoisonValue::get(call.getType());
    for (unsigned side : {0, 1}) {
      Value *value = call.getArgOperand(1 - side),
            *zero = Constant::getNullValue(value->getType());
      if (call.getIntrinsicID() == Intrinsic::nvvm_ff2f16x2_rn_relu)
        value = builder.CreateSelect(builder.CreateFCmpOLT(value, zero), zero,
                                     value);
      pair = builder.CreateInsertElement(
          pair, builder.CreateFPTrunc(value, builder.getHalfTy()), side);
    }
    return pair;
  }
  case Intrinsic::nvvm_prmt:
    return emitPermutation(builder, call);
  case Intrinsic::nvvm_f2i_rz:
    return builder.CreateIntrinsic(call.getType(), Intrinsic::fptosi_sat,
                                   call.getArgOperand(0));
  case Intrinsic::nvvm_f2ui_rz:
    return builder.CreateIntrinsic(call.getType(), Intrinsic::fptoui_sat,
                                   call.getArgOperand(0));
  default:
    return nullptr;
  }
}

} // namespace phasec::target::sim
