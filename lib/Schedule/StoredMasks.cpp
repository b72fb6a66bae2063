// The conditions that a stored layer's backward pass reads as bits.

#include "StoredMasks.h"

#include "ValueNumbering.h"
#include "phasec/Dialect/Tile/Columns.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

namespace {

/// A select of an array or zeros.
struct Masking {
  static std::optional<Masking> of(Value value) {
    auto select = value.getDefiningOp<arith::SelectOp>();
    for (bool keepsIfTrue : {true, false})
      if (select &&
          matchPattern(select->getOperand(1 + keepsIfTrue), m_PosZeroFloat()))
        return Masking{select, keepsIfTrue};
    return std::nullopt;
  }

  Value kept() { return select->getOperand(2 - keepsIfTrue); }

  /// The condition under which it keeps the array, given a copy of its own.
  Value keeps(OpBuilder &builder, Value condition) {
    if (keepsIfTrue)
      return condition;
    Location loc = select.getLoc();
    Value all = arith::ConstantOp::create(
        builder, loc,
        DenseElementsAttr::get(cast<ShapedType>(condition.getType()), true));
    return arith::XOrIOp::create(builder, loc, condition, all);
  }

  arith::SelectOp select;
  bool keepsIfTrue;
};

} // namespace

/// Passes over products by a positive constant, which leave a zero as it is.
static std::optional<Masking> findInnerMasking(Value array) {
  for (APFloat factor(0.0f);
       array.hasOneUse() &&
       isa_and_present<arith::MulFOp, arith::DivFOp>(array.getDefiningOp()) &&
       matchPattern(array.getDefiningOp()->getOperand(1),
                    m_ConstantFloat(&factor)) &&
       factor.isNormal() && !factor.isNegative();)
    array = array.getDefiningOp()->getOperand(0);
  return array.hasOneUse() ? Masking::of(array) : std::nullopt;
}

void schedule::storeMasks(MapOp forward, MapOp backward,
                          llvm::MapVector<Value, Value> &forwardOf) {
  ValueNumbering numbering(forward, backward);
  OpBuilder builder(forward.getContext());
  llvm::MapVector<Value, Value> masks;
  for (Operation &compare : *backward.getBody()) {
    if (!isa<arith::CmpFOp, arith::CmpIOp>(compare) ||
        sizeOf(compare.getResult(0).getType()) < tile::fewestBits ||
        !matchPattern(compare.getOperand(1), m_Constant()))
      continue;
    Value layer = numbering.find(compare.getOperand(0));
    if (!layer)
      continue;
    builder.setInsertionPointAfterValue(layer);
    Operation *constant = builder.clone(*compare.getOperand(1).getDefiningOp());
    Operation *copy = builder.clone(compare);
    copy->setOperands({layer, constant->getResult(0)});
    masks[compare.getResult(0)] = copy->getResult(0);
  }

  for (auto select : llvm::to_vector(backward.getOps<arith::SelectOp>())) {
    std::optional<Masking> outer = Masking::of(select);
    std::optional<Masking> inner =
        outer ? findInnerMasking(outer->kept()) : std::nullopt;
    if (!inner)
      continue;
    Value own[] = {inner->select.getCondition(), select.getCondition()};
    Value stored[] = {masks.lookup(own[0]), masks.lookup(own[1])};
    if (!stored[0] || !stored[1] || own[0] == own[1] ||
        stored[0].getParentBlock() != stored[1].getParentBlock())
      continue;
    auto join = [&](ArrayRef<Value> conditions) -> Value {
      Value first = inner->keeps(builder, conditions[0]);
      return arith::AndIOp::create(builder, select.getLoc(), first,
                                   outer->keeps(builder, conditions[1]));
    };
    builder.setInsertionPointAfterValue(
        stored[stored[0].getDefiningOp()->isBeforeInBlock(
            stored[1].getDefiningOp())]);
    Value joint = join(stored);
    builder.setInsertionPoint(select);
    Value both = join(own), zeros = select->getOperand(1 + outer->keepsIfTrue);
    masks[both] = joint;
    inner->select.replaceAllUsesWith(inner->kept());
    select->setOperands({both, outer->kept(), zeros});
  }
  // Those that are now only parts of others are never read, and so not stacked.
  for (auto [own, stored] : masks)
    forwardOf[own] = stored;
}
