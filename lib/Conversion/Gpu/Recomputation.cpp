// Computes values of an emitted loop again elsewhere, from a few stored ones.

#include "Recomputation.h"

#include "phasec/Analysis/ValueCut.h"
#include "phasec/Dialect/Simt/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Whether an op is arithmetic within one thread, on words and conditions.
static bool isRepeatable(Operation *op) {
  return op && op->getNumResults() == 1 &&
         (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
          isa<simt::ApproximateOp, simt::DivideOp>(op)) &&
         !isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
             op) &&
         llvm::all_of(op->getOperandTypes(), [](Type type) {
           return type.isF32() || type.isInteger(32) || type.isInteger(1);
         });
}

/// The `y` of a factor that is `x != 0 ? y : 0`, where the other is `x` or
/// `-x`. Null for any other operand.
static Value unguarded(OpOperand &factor) {
  Operation *product = factor.getOwner();
  auto guard = factor.get().getDefiningOp<arith::SelectOp>();
  if (!isa<arith::MulFOp, math::FmaOp>(product) ||
      factor.getOperandNumber() > 1 || !guard ||
      !matchPattern(guard.getFalseValue(), m_AnyZeroFloat()))
    return {};
  auto test = guard.getCondition().getDefiningOp<arith::CmpFOp>();
  if (!test || test.getPredicate() != arith::CmpFPredicate::UNE ||
      !matchPattern(test.getRhs(), m_AnyZeroFloat()))
    return {};
  Value other = product->getOperand(1 - factor.getOperandNumber());
  auto negated = other.getDefiningOp<arith::NegFOp>();
  return test.getLhs() == other ||
                 (negated && test.getLhs() == negated.getOperand())
             ? guard.getTrueValue()
             : Value();
}

static SmallVector<Value> unguardedOperands(Operation *op) {
  return llvm::map_to_vector(op->getOpOperands(), [](OpOperand &operand) {
    Value plain = unguarded(operand);
    return plain ? plain : operand.get();
  });
}

/// Whether the loop itself has to compute a value.
static bool isLive(Value value, DenseMap<Value, bool> &known) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  bool live = llvm::any_of(value.getUsers(), [&](Operation *user) {
    return !isRepeatable(user) || isLive(user->getResult(0), known);
  });
  return known[value] = live;
}

Recomputation::Recomputation(ArrayRef<Value> wanted,
                             function_ref<Source(Value)> sourceOf)
    : wanted(wanted) {
  auto isFree = [&](Value value) {
    return IrBuilder::isConstant(value) || sourceOf(value) == Source::Given;
  };
  auto isComputed = [&](Value value) {
    return sourceOf(value) == Source::Varying &&
           isRepeatable(value.getDefiningOp());
  };
  auto ancestors = [&](function_ref<bool(Value)> goesOn) {
    SetVector<Value> values;
    values.insert_range(llvm::make_filter_range(wanted, std::not_fn(isFree)));
    for (size_t next = 0; next < values.size(); ++next)
      if (Value value = values[next]; goesOn(value))
        for (Value operand : unguardedOperands(value.getDefiningOp()))
          if (!isFree(operand))
            values.insert(operand);
    return values;
  };

  constexpr int64_t storeEachTime = 16, storeOnce = 2, repeat = 2, stay = 1;
  DenseMap<Value, bool> live;
  auto costsOf = [&](Value value) -> analysis::ValueCosts {
    int64_t store =
        sourceOf(value) == Source::Varying ? storeEachTime : storeOnce;
    if (!isComputed(value))
      return {store, std::nullopt};
    bool isNeeded = isLive(value, live);
    return {store, isNeeded ? repeat : 0, isNeeded ? 0 : stay,
            unguardedOperands(value.getDefiningOp())};
  };
  analysis::ValueCut cut =
      analysis::cutValues(ancestors(isComputed).getArrayRef(), wanted, costsOf);

  auto isRepeated = [&](Value value) { return cut.computed.contains(value); };
  for (Value value : ancestors(isRepeated))
    if (!isRepeated(value))
      (sourceOf(value) == Source::Varying ? varying : invariant)
          .push_back(value);
}

/// Whether the result is NaN if this operand is, or else does not depend on it.
static bool passesNan(OpOperand &operand) {
  Operation *op = operand.getOwner();
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
             math::FmaOp, simt::DivideOp>(op) ||
         (isa<arith::SelectOp>(op) && operand.getOperandNumber() > 0);
}

namespace {

struct Copier {
  Value copy(Value value, bool isGuarded) {
    if (IrBuilder::isConstant(value))
      return value;
    if (Value found = known.lookup(value))
      return found;
    if (Value found = copies.lookup({value, isGuarded}))
      return found;
    Operation *op = value.getDefiningOp();
    SmallVector<Value> operands = unguardedOperands(op);
    for (auto [operand, use] : llvm::zip_equal(operands, op->getOpOperands()))
      operand = copy(operand, isGuarded || !passesNan(use));
    for (OpOperand &use : op->getOpOperands())
      if (unsigned at = use.getOperandNumber(); isGuarded && unguarded(use))
        operands[at] = code.orZero(code.compare(arith::CmpFPredicate::UNE,
                                                operands[1 - at], code.f32(0)),
                                   operands[at]);
    Operation *copied = code.builder.clone(*op);
    copied->setOperands(operands);
    return copies[{value, isGuarded}] = copied->getResult(0);
  }

  IrBuilder &code;
  const DenseMap<Value, Value> &known;
  DenseMap<std::pair<Value, unsigned>, Value> &copies;
};

} // namespace

SmallVector<Value> Recomputation::emit(IrBuilder &code,
                                       const DenseMap<Value, Value> &known,
                                       bool isGuarded) const {
  DenseMap<std::pair<Value, unsigned>, Value> copies;
  Copier copier{code, known, copies};
  return llvm::map_to_vector(
      wanted, [&](Value value) { return copier.copy(value, isGuarded); });
}
