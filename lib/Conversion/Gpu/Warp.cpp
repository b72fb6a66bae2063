// The NVVM instructions that kernels use, and the only inline PTX.

#include "Warp.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace phasec::conversion;

Warp::Warp(Code &code, const TargetInfo &machine, bool isBrain)
    : half(isBrain ? Type(code.builder.getI16Type())
                   : code.builder.getF16Type()),
      code(code), machine(machine) {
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

void Warp::pin() { assemble({}, "// latch", "", {}); }

void Warp::keep(Value value) {
  if (value.getType().isF16())
    value = code.create<LLVM::BitcastOp>(code.builder.getI16Type(), value);
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  if (bits == 16 || bits == 32)
    assemble({}, "// keep", bits == 16 ? "h" : "r", value);
}

void Warp::prefetch(Value pointer) {
  assemble({}, "prefetch.global.L2 [$0];", "l", pointer);
}

void Warp::synchronize() { code.create<NVVM::SyncWarpOp>(code.i32(-1)); }

void Warp::synchronizeBlock() { code.create<NVVM::Barrier0Op>(); }

Value Warp::anyInBlock(Value condition) {
  return code.intrinsic("llvm.nvvm.barrier.cta.red.or.aligned.all",
                        condition.getType(), {code.i32(0), condition});
}

Operation *Warp::assemble(TypeRange results, const Twine &text,
                          StringRef constraints, ValueRange operands,
                          bool hasEffects) {
  return code.create<LLVM::InlineAsmOp>(
      results, operands, text.str(), constraints, hasEffects,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
}

// LLVM cannot see through the intrinsic, so it will not keep the floats alive
// to spare a later conversion back.
Value Warp::round(Value low, Value high, bool rectified) {
  // The intrinsic would bring in LLVM's `bfloat`, which most CPUs cannot even
  // move without a library call, and so neither could the simulator.
  if (!half.isF16())
    return code.create<LLVM::BitcastOp>(
        VectorType::get(2, half),
        assemble(code.builder.getI32Type(),
                 Twine(rectified ? "cvt.rn.relu" : "cvt.rn") +
                     ".bf16x2.f32 $0, $1, $2;",
                 "=r,f,f", {high, low}, /*hasEffects=*/false)
            ->getResult(0));
  auto first = low.getDefiningOp<arith::ExtFOp>(),
       second = high.getDefiningOp<arith::ExtFOp>();
  if (first && second && !rectified)
    return code.pack({first.getIn(), second.getIn()});
  return code.intrinsic(
      rectified ? "llvm.nvvm.ff2f16x2.rn.relu" : "llvm.nvvm.ff2f16x2.rn",
      VectorType::get(2, code.builder.getF16Type()), {high, low});
}

Value Warp::combinePairs(StringRef instruction, Value a, Value b) {
  Type i32 = code.builder.getI32Type();
  Value words[] = {code.fold<LLVM::BitcastOp>(i32, a),
                   code.fold<LLVM::BitcastOp>(i32, b)};
  return code.fold<LLVM::BitcastOp>(
      a.getType(), assemble(i32, instruction + ".f16x2 $0, $1, $2;", "=r,r,r",
                            words, /*hasEffects=*/false)
                       ->getResult(0));
}

// Before sm_90 there is no maximum of pairs of integers. As `f16`, they are in
// the same order, but for NaN, which is passed over.
Value Warp::larger(Value a, Value b) {
  if (!machine.hasIntegerPairs)
    return combinePairs("max", a, b);
  Type pair = VectorType::get(2, code.builder.getI16Type());
  Value first = code.create<LLVM::BitcastOp>(pair, a);
  return code.create<LLVM::BitcastOp>(
      a.getType(),
      code.create<LLVM::SMaxOp>(first, code.create<LLVM::BitcastOp>(pair, b)));
}

// Read as `f16`, a `bf16` below 2^121 has the same sign, and is zero if it was.
Value Warp::positive(Value pair) {
  Type i32 = code.builder.getI32Type();
  return assemble(i32, "set.gt.u32.f16x2 $0, $1, $2;", "=r,r,r",
                  {code.create<LLVM::BitcastOp>(i32, pair), code.i32(0)})
      ->getResult(0);
}

// A selector of 8 or more fills a byte with the sign of another.
Value Warp::spreadBits(Value word, int64_t bit) {
  return code.intrinsic(
      "llvm.nvvm.prmt", word.getType(),
      {code.binary<arith::ShLIOp>(word, code.i32(7 - bit % 8)), code.i32(0),
       code.i32(bit < 8 ? 0xaa88 : 0xbb99)});
}

void Warp::copyAsync(Value to, int64_t toOffset, Value from, int64_t fromOffset,
                     Value wanted) {
  Type i32 = code.builder.getI32Type();
  assemble({},
           "{ .reg .pred p; setp.ne.u32 p, $2, 0; "
           "@p cp.async.cg.shared.global [$0+$3], [$1+$4], 16; }",
           "l,l,r,n,n,~{memory}",
           {to, from, code.convert<arith::ExtUIOp>(wanted, i32),
            code.i32(toOffset), code.i32(fromOffset)});
}

void Warp::commitCopies() { code.create<NVVM::CpAsyncCommitGroupOp>(); }

void Warp::awaitCopies(int64_t pending) {
  awaitOwnCopies(pending);
  synchronizeBlock();
}

void Warp::awaitOwnCopies(int64_t pending) {
  code.create<NVVM::CpAsyncWaitGroupOp>(pending);
  // wgmma reads shared memory by another path than the one that wrote it.
  if (machine.hasWarpgroups)
    assemble({}, "fence.proxy.async.shared::cta;", "~{memory}", {});
}

SmallVector<Value, 4> Warp::loadBlocks(Value row, bool transposed) {
  MLIRContext *context = code.builder.getContext();
  Type i32 = code.builder.getI32Type();
  Value words = code.create<NVVM::LdMatrixOp>(
      LLVM::LLVMStructType::getLiteral(context, {i32, i32, i32, i32}), row, 4,
      transposed ? NVVM::MMALayout::col : NVVM::MMALayout::row,
      NVVM::LdStMatrixShapeAttr::get(context, 8, 8),
      NVVM::LdStMatrixEltType::B16);
  SmallVector<Value, 4> pairs;
  for (int64_t each = 0; each < 4; ++each)
    pairs.push_back(code.create<LLVM::BitcastOp>(
        VectorType::get(2, half),
        code.create<LLVM::ExtractValueOp>(words, each)));
  return pairs;
}

void Warp::storeBlocks(Value row, ArrayRef<Value> pairs) {
  SmallVector<Value> words;
  for (Value pair : pairs)
    words.push_back(
        code.create<LLVM::BitcastOp>(code.builder.getI32Type(), pair));
  code.create<NVVM::StMatrixOp>(
      row, words, NVVM::MMALayout::row,
      NVVM::LdStMatrixShapeAttr::get(code.builder.getContext(), 8, 8),
      NVVM::LdStMatrixEltType::B16);
}

void Warp::multiply(ArrayRef<Value> a, ArrayRef<Value> b,
                    MutableArrayRef<Value> sums) {
  Type f32 = code.builder.getF32Type();
  // The instruction for `bf16` takes its pairs as words.
  auto operand = [&](ArrayRef<Value> pairs) {
    return llvm::map_to_vector(pairs, [&](Value pair) -> Value {
      return half.isF16()
                 ? pair
                 : code.create<LLVM::BitcastOp>(code.builder.getI32Type(), pair)
                       .getResult();
    });
  };
  NVVM::MMATypes type =
      half.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  Value result = code.create<NVVM::MmaOp>(
      LLVM::LLVMStructType::getLiteral(f32.getContext(), {f32, f32, f32, f32}),
      operand(a), operand(b), sums, ArrayRef<int64_t>{16, 8, 16}, std::nullopt,
      std::nullopt, std::array{type, type},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  for (auto [each, sum] : llvm::enumerate(sums))
    sum = code.create<LLVM::ExtractValueOp>(result, each);
}

// The fence, the steps and the wait are one statement, so that nothing can
// touch the registers while the tensor cores own them.
SmallVector<Value> Warp::multiplyGroup(ArrayRef<Value> a, Value b,
                                       int64_t tiles) {
  Type i32 = code.builder.getI32Type(), i64 = code.builder.getI64Type();
  int64_t steps = a.size() / 4, sums = 4 * tiles;
  // A descriptor counts in 16 bytes: the address in bits 0 to 13, the distance
  // between blocks along the inputs from bit 16, and along the outputs from
  // bit 32.
  Value address = code.div(code.create<LLVM::PtrToIntOp>(i32, b), 16);
  address = code.convert<arith::ExtUIOp>(code.rem(address, 1 << 14), i64);
  auto registers = [](int64_t first, int64_t count) {
    return "{$" +
           llvm::join(
               llvm::map_range(llvm::seq(first, first + count), llvm::itostr),
               ", $") +
           "}";
  };

  std::string text = "wgmma.fence.sync.aligned;", constraints;
  SmallVector<Value> operands;
  for (int64_t each = 0; each < sums; ++each)
    constraints += "=&f,";
  for (int64_t step = 0; step < steps; ++step) {
    int64_t first = sums + operands.size();
    text +=
        llvm::formatv("\n\twgmma.mma_async.sync.aligned.m64n{0}k16.f32.{5}.{5} "
                      "{1}, {2}, ${3}, {4}, 1, 1, 0;",
                      8 * tiles, registers(0, sums), registers(first, 4),
                      first + 4, step ? 1 : 0, half.isF16() ? "f16" : "bf16");
    for (Value pair : a.slice(4 * step, 4))
      operands.push_back(code.create<LLVM::BitcastOp>(i32, pair));
    operands.push_back(
        code.add(address, 16 * step + (8 << 16) + (16 * steps << 32)));
    constraints += "r,r,r,r,l,";
  }
  Type type = LLVM::LLVMStructType::getLiteral(
      i32.getContext(), SmallVector<Type>(sums, code.builder.getF32Type()));
  Operation *statement = assemble(type,
                                  text + "\n\twgmma.commit_group.sync.aligned;"
                                         "\n\twgmma.wait_group.sync.aligned 0;",
                                  constraints + "~{memory}", operands);
  return llvm::map_to_vector(llvm::seq(sums), [&](int64_t each) -> Value {
    return code.create<LLVM::ExtractValueOp>(statement->getResult(0), each);
  });
}

// LLVM turns an atomic add of a vector into a compare-and-swap loop.
void Warp::reduce(Value pointer, ArrayRef<Value> values) {
  if (!machine.hasVectorAtomics && values.size() > 1) {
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
  assemble({}, text, StringRef("l,f,f,f,f").take_front(2 * values.size() + 1),
           operands);
}
