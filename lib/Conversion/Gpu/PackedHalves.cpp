// Arithmetic on arrays that source has asked to be in `f16`, two elements to an
// instruction.

#include "PackedHalves.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The pair that `element` was widened from, if it is that pair's `side`.
static Value pairBehind(Value element, int64_t side) {
  auto widened = element.getDefiningOp<arith::ExtFOp>();
  auto part = widened ? widened.getIn().getDefiningOp<LLVM::ExtractElementOp>()
                      : nullptr;
  return part && part.getVector().getType().getNumElements() == 2 &&
                 IrBuilder::asInteger(part.getPosition()) == side
             ? part.getVector()
             : Value();
}

/// The last element of an odd number is paired with itself.
static Value pairAt(IrBuilder &code, ArrayRef<Value> elements, size_t first) {
  ArrayRef<Value> own = elements.drop_front(first).take_front(2);
  if (Value pair = pairBehind(own[0], 0);
      pair && (own.size() == 1 || pair == pairBehind(own[1], 1)))
    return pair;
  auto round = [&](Value x) -> Value {
    return code.create<arith::TruncFOp>(code.builder.getF16Type(), x);
  };
  return code.pack({round(own.front()), round(own.back())});
}

/// With a product from the same basic block, it is one instruction.
static Value addPairs(IrBuilder &code, Value a, Value b) {
  for (auto [term, other] : {std::pair(a, b), std::pair(b, a)})
    if (auto product = term.getDefiningOp<arith::MulFOp>();
        product && product->getBlock() == code.builder.getInsertionBlock())
      return code.create<LLVM::FMAOp>(product.getLhs(), product.getRhs(),
                                      other);
  return code.create<arith::AddFOp>(a, b);
}

SmallVector<Value> conversion::computeInHalves(IrBuilder &code, Operation *op,
                                               ArrayRef<Value> left,
                                               ArrayRef<Value> right) {
  SmallVector<Value> elements;
  for (size_t first = 0; first < left.size(); first += 2) {
    Value a = pairAt(code, left, first), b = pairAt(code, right, first);
    Value pair =
        llvm::TypeSwitch<Operation *, Value>(op)
            .Case([&](arith::AddFOp) { return addPairs(code, a, b); })
            .Case([&](arith::SubFOp) {
              return addPairs(code, a, code.create<arith::NegFOp>(b));
            })
            .Case<arith::MulFOp, arith::MinNumFOp, arith::MaxNumFOp>(
                [&]<typename Op>(Op) { return code.create<Op>(a, b); });
    for (int64_t side : {0, 1})
      elements.push_back(code.create<arith::ExtFOp>(code.builder.getF32Type(),
                                                    code.unpack(pair, side)));
  }
  elements.truncate(left.size());
  return elements;
}
