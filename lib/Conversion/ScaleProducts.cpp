// scale-products: narrows what tensor cores take, and carries the units from
// one layer to the next.

#include "phasec/Conversion/Passes.h"

#include "Gpu/GpuEmitter.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_SCALEPRODUCTSPASS
#include "Tile/ConversionPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using tile::NarrowOp;
using tile::ScaleOp;

static bool isZero(Value value) {
  return matchPattern(value, m_AnyZeroFloat());
}

static Value withoutReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape->getOperand(0);
  return value;
}

/// Whether a value was read as `f16`, and only widened.
static bool isStoredHalf(Value value) {
  auto read = conversion::withoutWidening(value).getDefiningOp<GatherOp>();
  return read && getElementTypeOrSelf(read.getType()).isF16();
}

namespace {

/// Puts a `tile.narrow` before the operands of a block's products and sums, one
/// for each array.
class OperandNarrower {
public:
  OperandNarrower(Block &block, bool hasProducts) {
    for (Operation &op : block) {
      if (isa<tile::MmaOp>(op)) {
        note(op.getOpOperand(1), false);
      } else if (auto outer = dyn_cast<OuterAddOp>(op)) {
        note(outer.getRowsMutable(), true);
        note(outer.getColumnsMutable(), false);
      } else if (auto narrow = dyn_cast<NarrowOp>(op)) {
        note(narrow.getInputMutable(), narrow.getTight());
      } else if (hasProducts && conversion::sumsOverBlock(&op)) {
        note(cast<ScatterOp>(op).getValueMutable(), true);
      }
    }
  }

  void run() {
    for (auto &[array, uses] : arrays)
      narrow(array, uses);
  }

private:
  struct Uses {
    SmallVector<OpOperand *> operands;
    bool isTight = false;
  };

  void note(OpOperand &use, bool isTight) {
    Uses &uses = arrays[withoutReshapes(use.get())];
    uses.operands.push_back(&use);
    uses.isTight |= isTight;
  }

  static void narrow(Value array, const Uses &uses) {
    Operation *first = uses.operands[0]->getOwner();
    ImplicitLocOpBuilder builder(first->getLoc(), first);
    auto narrow =
        NarrowOp::create(builder, array.getType(), builder.getF32Type(), array,
                         Value(), uses.isTight);
    DenseMap<Type, Value> shaped{{array.getType(), narrow.getResult()}}, scaled;
    for (OpOperand *use : uses.operands) {
      Type type = use->get().getType();
      Value &halves = shaped[type];
      if (!halves)
        halves = ReshapeOp::create(builder, type, narrow.getResult());
      if (auto again = dyn_cast<NarrowOp>(use->getOwner())) {
        again.replaceAllUsesWith(ValueRange{halves, narrow.getUnit()});
        continue;
      }
      Value &whole = scaled[type];
      if (!whole)
        whole = ScaleOp::create(builder, type, halves, narrow.getUnit());
      use->set(whole);
    }
  }

  llvm::MapVector<Value, Uses> arrays;
};

/// Rewrites `f(scale(x, unit))` as `scale(f(x), unit)`, from first op to last.
class UnitCarrier : ImplicitLocOpBuilder {
public:
  explicit UnitCarrier(Block &block)
      : ImplicitLocOpBuilder(block.getParent()->getLoc(),
                             block.getParent()->getContext()),
        block(block) {}

  void run() {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      setLoc(op.getLoc());
      setInsertionPoint(&op);
      if (auto narrow = dyn_cast<NarrowOp>(op))
        absorb(narrow);
      else if (isSignTest(&op))
        op.setOperand(0, without(op.getOperand(0)));
      else if (foldIntoFactor(&op))
        continue;
      else if (SmallVector<ScaleOp> scales = scalesOf(&op); !scales.empty())
        carryPast(&op, scales);
    }
  }

private:
  static bool isSignTest(Operation *op) {
    return isa<arith::CmpFOp>(op) && isZero(op->getOperand(1));
  }

  /// Whether an op is linear in each float operand by itself.
  static bool isProduct(Operation *op) {
    return isa<tile::MmaOp, arith::MulFOp, ScaleOp>(op);
  }

  /// Whether a positive factor of all its float operands is one of its result.
  static bool isHomogeneous(Operation *op) {
    return isa<arith::MaxNumFOp, arith::MinNumFOp, arith::SelectOp,
               arith::AddFOp, arith::SubFOp, arith::NegFOp, math::AbsFOp,
               ReshapeOp, SliceOp, ConcatOp>(op);
  }

  /// The scale that gives a value, if nothing needs it multiplied out anyway.
  ScaleOp scaleOf(Value value) const {
    auto scale = value.getDefiningOp<ScaleOp>();
    if (!scale || scale->getBlock() != &block)
      return {};
    auto canTakeUnit = [&](Operation *user) {
      return user->getBlock() == &block &&
             (isa<NarrowOp>(user) || isSignTest(user) || isProduct(user) ||
              isHomogeneous(user));
    };
    // What is already `f16` has its registers anyway.
    Value input = withoutReshapes(scale.getInput());
    bool isHalf = isStoredHalf(input) || input.getDefiningOp<NarrowOp>();
    return isHalf || llvm::all_of(scale->getUsers(), canTakeUnit) ? scale
                                                                  : ScaleOp();
  }

  Value without(Value value) const {
    ScaleOp scale = scaleOf(value);
    return scale ? Value(scale.getInput()) : value;
  }

  /// For each operand, the scale to take past the op. Empty if it stays.
  SmallVector<ScaleOp> scalesOf(Operation *op) const {
    if (op->getNumResults() != 1 || !isa<ShapedType>(op->getResultTypes()[0]) ||
        (!isProduct(op) && !isHomogeneous(op)))
      return {};
    SmallVector<ScaleOp> scales;
    ScaleOp first;
    for (Value operand : op->getOperands()) {
      // Powers of what is scaled might leave the range of `f32`.
      ScaleOp scale = first && isProduct(op) ? ScaleOp() : scaleOf(operand);
      scales.push_back(scale);
      first = first ? first : scale;
      if (isProduct(op) || !isFloat(operand.getType()) || isZero(operand))
        continue;
      // In a sum, what is far smaller than another term is lost anyway.
      if (!scale || (scale.getUnit() != first.getUnit() &&
                     !isa<arith::AddFOp, arith::SubFOp>(op)))
        return {};
    }
    return first ? scales : SmallVector<ScaleOp>();
  }

  void carryPast(Operation *op, ArrayRef<ScaleOp> scales) {
    Value unit;
    for (ScaleOp scale : scales)
      if (scale && scale.getUnit() != unit)
        unit = unit ? arith::MaxNumFOp::create(*this, unit, scale.getUnit())
                          .getResult()
                    : Value(scale.getUnit());
    for (auto [operand, each] : llvm::zip(op->getOpOperands(), scales)) {
      ScaleOp scale = each;
      if (!scale)
        continue;
      operand.set(scale.getInput());
      if (scale.getUnit() == unit)
        continue;
      Value ratio = arith::MulFOp::create(
          *this, scale.getUnit(), tile::createInverse(*this, getLoc(), unit));
      operand.set(
          ScaleOp::create(*this, scale.getType(), scale.getInput(), ratio));
    }
    if (auto outer = dyn_cast<ScaleOp>(op))
      return outer.getUnitMutable().assign(
          arith::MulFOp::create(*this, unit, outer.getUnit()));
    setInsertionPointAfter(op);
    auto scale = ScaleOp::create(*this, op->getResult(0).getType(),
                                 op->getResult(0), unit);
    op->getResult(0).replaceAllUsesExcept(scale, scale);
  }

  /// A table's row times a weight: the weight takes the unit.
  bool foldIntoFactor(Operation *op) {
    if (!isa<arith::MulFOp>(op))
      return false;
    for (unsigned side : {0, 1}) {
      ScaleOp row = scaleOf(op->getOperand(side));
      auto factor = op->getOperand(1 - side).getDefiningOp<SplatOp>();
      if (!row || !factor || !isStoredHalf(row.getInput()))
        continue;
      Value both =
          arith::MulFOp::create(*this, factor->getOperand(0), row.getUnit());
      op->setOperands(
          {row.getInput(), SplatOp::create(*this, row.getType(), both)});
      return true;
    }
    return false;
  }

  void absorb(NarrowOp narrow) {
    ScaleOp scale = scaleOf(narrow.getInput());
    if (scale) {
      narrow.getInputMutable().assign(scale.getInput());
      narrow.getGivenMutable().assign(scale.getUnit());
    }
    if (!isStoredHalf(narrow.getInput()) ||
        (narrow.getTight() && !(scale && scale.getTight())))
      return;
    Value unit =
        scale
            ? Value(scale.getUnit())
            : arith::ConstantOp::create(*this, getF32FloatAttr(1)).getResult();
    narrow.replaceAllUsesWith(ValueRange{narrow.getInput(), unit});
    narrow.erase();
  }

  Block &block;
};

} // namespace

/// The backward pass of a rectifier asks only for the sign of its result. The
/// narrowed result has that, in half the registers.
static void testNarrowedSigns(NarrowOp narrow) {
  auto rectifier = narrow.getInput().getDefiningOp<arith::MaxNumFOp>();
  if (!rectifier || !isZero(rectifier.getRhs()))
    return;
  Block *block = narrow->getBlock();
  auto comesLater = [&](Operation *op) {
    return op->getBlock() == block && narrow->isBeforeInBlock(op);
  };
  for (Operation *test : llvm::to_vector(rectifier->getUsers())) {
    if (!isa<arith::CmpFOp>(test) || !isZero(test->getOperand(1)) ||
        test->getBlock() != block ||
        !llvm::all_of(test->getUsers(), comesLater))
      continue;
    if (!comesLater(test))
      test->moveAfter(narrow);
    test->setOperand(0, narrow.getResult());
  }
}

static void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

namespace {

struct ScaleProducts : conversion::impl::ScaleProductsPassBase<ScaleProducts> {
  void runOnOperation() override {
    if (!narrowType(getOperation()).isF16())
      return;
    for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
      bool hasProducts = conversion::usesTensorCores(kernel);
      kernel.walk([&](Block *block) {
        eraseDeadOps(*block);
        OperandNarrower(*block, hasProducts).run();
        eraseDeadOps(*block);
        UnitCarrier(*block).run();
        eraseDeadOps(*block);
        for (auto narrow : block->getOps<NarrowOp>())
          testNarrowedSigns(narrow);
      });
    }
  }
};

} // namespace
