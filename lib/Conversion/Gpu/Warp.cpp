// The NVVM instructions that kernels use, and the only inline PTX.

#include "Warp.h"

using namespace mlir;
using namespace phasec::conversion;

Warp::Warp(Code &code, int sm) : code(code), sm(sm) {
  Type i32 = code.builder.getI32Type();
  code.atEntry([&] {
    thread = code.create<NVVM::ThreadIdXOp>(i32);
    block = code.create<NVVM::BlockIdXOp>(i32);
    blocks = code.create<NVVM::GridDimXOp>(i32);
    lane = code.rem(thread, warpSize);
    index = code.div(thread, warpSize);
  });
}

Value Warp::shuffle(NVVM::ShflKind kind, Value value, Value source) {
  Type type = value.getType(), i32 = code.builder.getI32Type();
  if (Code::isConstant(value))
    return value;
  if (type.isInteger(1))
    return code.compare(
        arith::CmpIPredicate::ne,
        shuffle(kind, code.convert<arith::ExtUIOp>(value, i32), source),
        code.i32(0));
  if (type.isInteger(64)) {
    Value words = code.create<LLVM::BitcastOp>(VectorType::get(2, i32), value);
    return code.create<LLVM::BitcastOp>(
        type, code.pack({shuffle(kind, code.unpack(words, 0), source),
                         shuffle(kind, code.unpack(words, 1), source)}));
  }
  Value limit = code.i32(kind == NVVM::ShflKind::up ? 0 : warpSize - 1);
  return code.create<NVVM::ShflOp>(type, code.i32(-1), value, source, limit,
                                   kind, nullptr);
}

Value Warp::any(Value condition) {
  return code.create<NVVM::VoteSyncOp>(condition.getType(), code.i32(-1),
                                       condition, NVVM::VoteSyncKind::any);
}

Value Warp::ballot(Value condition) {
  return code.create<NVVM::VoteSyncOp>(code.builder.getI32Type(), code.i32(-1),
                                       condition, NVVM::VoteSyncKind::ballot);
}

void Warp::synchronize() { code.create<NVVM::SyncWarpOp>(code.i32(-1)); }

void Warp::synchronizeBlock() { code.create<NVVM::Barrier0Op>(); }

Value Warp::anyInBlock(Value condition) {
  return code.intrinsic("llvm.nvvm.barrier.cta.red.or.aligned.all",
                        condition.getType(), {code.i32(0), condition});
}

SmallVector<Value, 4> Warp::loadTransposed(Value row) {
  MLIRContext *context = code.builder.getContext();
  Type i32 = code.builder.getI32Type();
  Value words = code.create<NVVM::LdMatrixOp>(
      LLVM::LLVMStructType::getLiteral(context, {i32, i32, i32, i32}), row, 4,
      NVVM::MMALayout::col, NVVM::LdStMatrixShapeAttr::get(context, 8, 8),
      NVVM::LdStMatrixEltType::B16);
  SmallVector<Value, 4> pairs;
  for (int64_t each = 0; each < 4; ++each)
    pairs.push_back(code.create<LLVM::BitcastOp>(
        VectorType::get(2, code.builder.getF16Type()),
        code.create<LLVM::ExtractValueOp>(words, each)));
  return pairs;
}

void Warp::multiply(ArrayRef<Value> a, ArrayRef<Value> b,
                    MutableArrayRef<Value> sums) {
  Type f32 = code.builder.getF32Type();
  Value result = code.create<NVVM::MmaOp>(
      LLVM::LLVMStructType::getLiteral(f32.getContext(), {f32, f32, f32, f32}),
      a, b, sums, ArrayRef<int64_t>{16, 8, 16}, std::nullopt, std::nullopt,
      std::nullopt, std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  for (auto [each, sum] : llvm::enumerate(sums))
    sum = code.create<LLVM::ExtractValueOp>(result, each);
}

// LLVM turns an atomic add of a vector into a compare-and-swap loop.
void Warp::reduce(Value pointer, ArrayRef<Value> values) {
  if (sm < 90 && values.size() > 1) {
    for (auto [at, value] : llvm::enumerate(values))
      reduce(code.advance(pointer, value.getType(), code.i32(at)), value);
    return;
  }
  StringRef text = values.size() == 1 ? "red.global.add.f32 [$0], $1;"
                   : values.size() == 2
                       ? "red.global.add.v2.f32 [$0], {$1, $2};"
                       : "red.global.add.v4.f32 [$0], {$1, $2, $3, $4};";
  SmallVector<Value> operands{pointer};
  llvm::append_range(operands, values);
  code.create<LLVM::InlineAsmOp>(
      TypeRange(), operands, text,
      StringRef("l,f,f,f,f").take_front(2 * values.size() + 1),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, nullptr, nullptr);
}
