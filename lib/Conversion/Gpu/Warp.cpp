// Emits the simt ops: what a thread does beyond arithmetic, loads and stores.

#include "Warp.h"

#include "phasec/Dialect/Simt/Ops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Warp::Warp(IrBuilder &code, const TargetInfo &machine, bool isBf16)
    : half(isBf16 ? Type(code.builder.getI16Type())
                  : code.builder.getF16Type()),
      code(code), machine(machine) {
  code.atEntry([&] {
    thread = code.create<simt::IndexOp>(simt::IndexKind::Thread);
    block = code.create<simt::IndexOp>(simt::IndexKind::Block);
    blocks = code.create<simt::IndexOp>(simt::IndexKind::Blocks);
    lane = code.rem(thread, machine.subgroupWidth);
    index = code.div(thread, machine.subgroupWidth);
  });
}

Value Warp::sharedMemory() { return code.create<simt::SharedMemoryOp>(); }

Value Warp::shuffle(ShuffleKind kind, Value value, Value source) {
  Type type = value.getType(), i32 = code.builder.getI32Type();
  if (IrBuilder::isConstant(value))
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
  return code.create<simt::ShuffleOp>(kind, value, source);
}

Value Warp::combineLanes(simt::ReduceKind kind, Value value) {
  if (kind != simt::ReduceKind::Add && IrBuilder::isConstant(value))
    return value;
  return code.create<simt::ReduceOp>(kind, value);
}

Value Warp::any(Value condition) {
  return code.create<simt::AnyOp>(simt::Scope::Subgroup, condition);
}

Value Warp::ballot(Value condition) {
  return code.create<simt::BallotOp>(condition);
}

void Warp::pin() { code.create<simt::PinOp>(); }

void Warp::keep(Value value) {
  if (value.getType().isF16())
    value = code.create<LLVM::BitcastOp>(code.builder.getI16Type(), value);
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  if (bits == 16 || bits == 32)
    code.create<simt::KeepOp>(value);
}

void Warp::prefetch(Value pointer) { code.create<simt::PrefetchOp>(pointer); }

void Warp::synchronize() {
  code.create<simt::BarrierOp>(simt::Scope::Subgroup);
}

void Warp::synchronizeBlock() {
  code.create<simt::BarrierOp>(simt::Scope::Block);
}

Value Warp::anyInBlock(Value condition) {
  return code.create<simt::AnyOp>(simt::Scope::Block, condition);
}

Value Warp::round(Value low, Value high, bool rectified) {
  auto first = low.getDefiningOp<arith::ExtFOp>(),
       second = high.getDefiningOp<arith::ExtFOp>();
  if (half.isF16() && first && second && !rectified)
    return code.pack({first.getIn(), second.getIn()});
  return code.create<simt::RoundOp>(VectorType::get(2, half), low, high,
                                    rectified);
}

/// Takes words or pairs, and gives what `a` is.
template <typename Op>
static Value combinePairs(IrBuilder &code, Value a, Value b) {
  Type i32 = code.builder.getI32Type();
  Value first = code.fold<LLVM::BitcastOp>(i32, a);
  Value result = code.create<Op>(first, code.fold<LLVM::BitcastOp>(i32, b));
  return code.fold<LLVM::BitcastOp>(a.getType(), result);
}

Value Warp::times(Value a, Value b) {
  return combinePairs<simt::PairMulOp>(code, a, b);
}

Value Warp::larger(Value a, Value b) {
  return combinePairs<simt::PairMaxOp>(code, a, b);
}

// Read as `f16`, a `bf16` below 2^121 has the same sign, and is zero if it was.
Value Warp::positive(Value pair) {
  Value word = code.create<LLVM::BitcastOp>(code.builder.getI32Type(), pair);
  return code.create<simt::PairPositiveOp>(word);
}

// A selector of 8 or more fills a byte with the sign of another.
Value Warp::spreadBits(Value word, int64_t bit) {
  return permute(code.binary<arith::ShLIOp>(word, code.i32(7 - bit % 8)),
                 code.i32(0), bit < 8 ? 0xaa88 : 0xbb99);
}

Value Warp::permute(Value low, Value high, int64_t selector) {
  return code.create<simt::PermuteOp>(low, high, selector);
}

void Warp::copyAsync(Value to, int64_t toOffset, Value from, int64_t fromOffset,
                     Value wanted) {
  code.create<simt::CopyAsyncOp>(to, toOffset, from, fromOffset, wanted);
}

void Warp::commitCopies() { code.create<simt::CommitCopiesOp>(); }

void Warp::awaitCopies(int64_t pending) {
  awaitOwnCopies(pending);
  publish();
  synchronizeBlock();
}

void Warp::publish() {
  if (machine.hasWarpgroups)
    code.create<simt::PublishOp>();
}

void Warp::awaitOwnCopies(int64_t pending) {
  code.create<simt::AwaitCopiesOp>(pending);
}

SmallVector<Value, 4> Warp::loadBlocks(Value row, bool transposed) {
  SmallVector<Type, 4> pairs(4, VectorType::get(2, half));
  return code.create<simt::LoadMatrixOp>(pairs, row, transposed).getResults();
}

void Warp::storeBlocks(Value row, ArrayRef<Value> pairs) {
  code.create<simt::StoreMatrixOp>(row, pairs);
}

void Warp::multiply(ArrayRef<Value> a, ArrayRef<Value> b,
                    MutableArrayRef<Value> sums) {
  llvm::copy(code.create<simt::MmaOp>(a, b, ArrayRef<Value>(sums)).getResults(),
             sums.begin());
}

SmallVector<Value> Warp::multiplyGroup(ArrayRef<Value> a, Value b,
                                       int64_t tiles, ArrayRef<Value> sums,
                                       GroupOperand layout,
                                       function_ref<void()> meanwhile) {
  if (!layout.alongOutputs)
    layout.alongOutputs = layout.alongInputs * std::ssize(a) / 2;
  SmallVector<Type> results(4 * tiles, code.builder.getF32Type());
  auto product = code.create<simt::GroupMmaOp>(
      results, a, b, sums, layout.alongInputs, layout.alongOutputs,
      layout.transposed, static_cast<bool>(meanwhile));
  if (!meanwhile)
    return product.getResults();
  meanwhile();
  return code.create<simt::AwaitMmaOp>(results, product.getResults())
      .getResults();
}

void Warp::reduce(Value pointer, ArrayRef<Value> values) {
  code.create<simt::AtomicAddOp>(pointer, values);
}

Value conversion::approximate(IrBuilder &code, simt::Function function,
                              Value x) {
  return code.create<simt::ApproximateOp>(function, x);
}

Value conversion::approximateQuotient(IrBuilder &code, Value x, Value y) {
  return code.create<simt::DivideOp>(x, y);
}

Value conversion::toInteger(IrBuilder &code, Value x, bool isUnsigned) {
  return code.create<simt::ToIntegerOp>(x, isUnsigned);
}
