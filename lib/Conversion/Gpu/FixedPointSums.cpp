// Reads, sets and adds to the elements of tensors with `bands`.

#include "FixedPointSums.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Of one band. Its words wrap at 2^36, so a sum is called infinite well
/// before.
static constexpr double bandUnit = 0x1p-26, largestBandTerm = 0x1p24,
                        largestBandSum = 0x1p35;

int64_t FixedPointSums::count(tile::KernelOp kernel, Value base) {
  // An array of constants is no parameter.
  auto parameter = dyn_cast<BlockArgument>(base);
  if (!parameter || !kernel->getParentOp()->hasAttr(phase::deterministicName))
    return 0;
  auto tensor = SymbolTable::lookupNearestSymbolFrom<phase::TensorOp>(
      kernel, kernel.getTensors()[parameter.getArgNumber()]);
  return tensor.getBands().value_or(0);
}

std::optional<FixedPointSums>
FixedPointSums::at(IrBuilder &code, tile::KernelOp kernel, Value pointer) {
  Value base = pointer;
  while (auto step = base.getDefiningOp<LLVM::GEPOp>())
    base = step.getBase();
  int64_t bands = count(kernel, base);
  if (!bands)
    return std::nullopt;
  Type i64 = code.builder.getI64Type();
  Value bytes = code.sub(code.create<LLVM::PtrToIntOp>(i64, pointer),
                         code.create<LLVM::PtrToIntOp>(i64, base));
  return FixedPointSums(
      code,
      code.advance(base, code.builder.getI8Type(), code.mul(bytes, 2 * bands)),
      bands);
}

Value FixedPointSums::whole(int64_t value) {
  return code.constant(code.builder.getI64IntegerAttr(value));
}

FixedPointSums::Term FixedPointSums::encode(Value value) {
  Type i64 = code.builder.getI64Type();
  Value fits =
      code.compare(arith::CmpFPredicate::OLT, code.fold<math::AbsFOp>(value),
                   code.f32(bands == 1 ? largestBandTerm : INFINITY));
  value = code.orZero(fits, value);
  if (bands == 1) {
    Value units =
        code.fold<math::RoundEvenOp>(code.mul(value, code.f32(1 / bandUnit)));
    return {code.i32(0), code.mul(code.convert<arith::FPToSIOp>(units, i64), 2),
            fits};
  }
  Value bits = code.convert<arith::BitcastOp>(value, code.builder.getI32Type());
  Value exponent = code.rem(code.div(bits, 1 << 23), 256);
  // A subnormal number counts as zero, as it does everywhere.
  Value digits = code.orZero(code.less(code.i32(0), exponent),
                             code.add(code.rem(bits, 1 << 23), 1 << 23));
  Value word = code.mul(
      code.convert<arith::ExtUIOp>(
          code.binary<arith::ShLIOp>(digits, code.rem(exponent, 8)), i64),
      2);
  Value negative = code.compare(arith::CmpIPredicate::slt, bits, code.i32(0));
  return {code.div(exponent, 8),
          code.select(negative, code.sub(whole(0), word), word), fits};
}

Value FixedPointSums::decode(ArrayRef<Value> element) {
  Type f32 = code.builder.getF32Type(), f64 = code.builder.getF64Type();
  Value marks = whole(0), sum;
  for (Value word : element)
    marks = code.binary<arith::OrIOp>(marks, word);
  Value fits =
      code.equal(code.binary<arith::AndIOp>(marks, whole(1)), whole(0));
  if (bands == 1) {
    sum = code.mul(code.convert<arith::SIToFPOp>(element[0], f32),
                   code.f32(bandUnit / 2));
    fits = code.both(fits, code.compare(arith::CmpFPredicate::OLT,
                                        code.fold<math::AbsFOp>(sum),
                                        code.f32(largestBandSum)));
  } else {
    sum = code.zero(f64);
    for (auto [band, word] : llvm::enumerate(element)) {
      // A float's last digit is worth 2^(exponent - 150).
      double unit = std::ldexp(0.5, 8 * static_cast<int>(band) - 150);
      sum = code.fma(code.convert<arith::SIToFPOp>(word, f64),
                     code.constant(code.builder.getF64FloatAttr(unit)), sum);
    }
    sum = code.convert<arith::TruncFOp>(sum, f32);
  }
  return code.select(fits, sum, code.f32(NAN));
}

Value FixedPointSums::load(int64_t length) {
  Type i64 = code.builder.getI64Type();
  SmallVector<Value> all, sums;
  int64_t step = length * bands > 1 ? 2 : 1;
  for (int64_t at = 0; at < length * bands; at += step) {
    Value run = code.load(VectorType::get(step, i64),
                          code.advance(words, i64, code.i32(at)));
    for (int64_t each = 0; each < step; ++each)
      all.push_back(code.unpack(run, each));
  }
  for (int64_t at = 0; at < length; ++at)
    sums.push_back(decode(ArrayRef(all).slice(at * bands, bands)));
  return length == 1 ? sums[0] : code.pack(sums);
}

void FixedPointSums::store(ArrayRef<Value> values) {
  Type i64 = code.builder.getI64Type();
  SmallVector<Value> all(values.size() * bands, whole(0));
  for (size_t at = 0; bands == 1 && at < values.size(); ++at) {
    Term term = encode(values[at]);
    all[at] = code.select(term.fits, term.word, whole(1));
  }
  size_t step = all.size() > 1 ? 2 : 1;
  for (size_t at = 0; at < all.size(); at += step)
    code.store(code.pack(ArrayRef(all).slice(at, step)),
               code.advance(words, i64, code.i32(at)));
}

void FixedPointSums::add(ArrayRef<Value> values) {
  for (auto [at, value] : llvm::enumerate(values)) {
    Term term = encode(value);
    Value pointer = code.advance(words, term.word.getType(),
                                 code.add(term.band, at * bands));
    auto combine = [&](LLVM::AtomicBinOp kind, Value word) {
      code.create<LLVM::AtomicRMWOp>(kind, pointer, word,
                                     LLVM::AtomicOrdering::monotonic, "device");
    };
    code.ifThen(code.negate(code.equal(term.word, whole(0))),
                [&] { combine(LLVM::AtomicBinOp::add, term.word); });
    code.ifThen(code.negate(term.fits),
                [&] { combine(LLVM::AtomicBinOp::_or, whole(1)); });
  }
}
