// scale-products: narrows what tensor cores take, and what is stored as `f16`.

#include "phasec/Transforms/Passes.h"

#include "DeadOps.h"
#include "Scaling.h"
#include "phasec/Analysis/BlockSums.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SCALEPRODUCTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;
using namespace phasec::transforms;
using namespace phasec::phase;

static Value withoutReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape->getOperand(0);
  return value;
}

/// A table's row times a weight: the weight takes the unit.
static void foldUnitIntoFactor(arith::MulFOp product) {
  for (unsigned side : {0, 1}) {
    auto row = product->getOperand(side).getDefiningOp<tile::ScaleOp>();
    auto factor = product->getOperand(1 - side).getDefiningOp<SplatOp>();
    if (!row || !factor || row->getBlock() != product->getBlock() ||
        !isStoredHalf(row.getInput()))
      continue;
    ImplicitLocOpBuilder builder(product.getLoc(), product);
    Value both =
        arith::MulFOp::create(builder, factor->getOperand(0), row.getUnit());
    product->setOperands(
        {row.getInput(), SplatOp::create(builder, row.getType(), both)});
    return;
  }
}

/// A layer's derivatives then share the mask that is stored for it.
static void mergeSignTests(Block &block) {
  DenseMap<std::pair<Value, Attribute>, Value> firsts;
  for (auto test : block.getOps<arith::CmpFOp>()) {
    if (!isSignTest(test))
      continue;
    auto [first, isNew] =
        firsts.try_emplace({test.getLhs(), test.getPredicateAttr()}, test);
    if (!isNew)
      test.replaceAllUsesWith(first->second);
  }
}

namespace {

class BlockScaler {
public:
  BlockScaler(Block &block, bool hasProducts)
      : block(block),
        builder(block.getParent()->getLoc(), block.getParent()->getContext()),
        scaling(builder, block) {
    for (Operation &op : block) {
      if (auto product = dyn_cast<tile::MmaOp>(op)) {
        note(product.getInputMutable()).isRoomy |=
            Scaling::isCarriedOn(product);
      } else if (isSharedGradient(&op)) {
        auto outer = cast<OuterAddOp>(op);
        note(outer.getRowsMutable());
        note(outer.getColumnsMutable());
      } else if (auto narrow = dyn_cast<tile::NarrowOp>(op)) {
        int64_t &top = note(narrow.getInputMutable()).top;
        top = std::min<int64_t>(top, narrow.getTop());
      } else if (hasProducts && sumsOverBlock(&op)) {
        note(cast<ScatterOp>(op).getValueMutable());
      }
    }
  }

  void run() {
    auto tests = llvm::to_vector(block.getOps<arith::CmpFOp>());
    for (OpOperand *use : uses)
      rewrite(*use);
    for (arith::CmpFOp test : tests)
      if (isSignTest(test))
        testScaledSigns(test);
    mergeSignTests(block);
    for (auto product : block.getOps<arith::MulFOp>())
      foldUnitIntoFactor(product);
    eraseDeadOps(block);
  }

private:
  /// What all the uses of an array ask of it, so that it is rounded once.
  struct Needs {
    int64_t top = tile::highestTop;
    bool isRoomy = false;
  };

  Needs &note(OpOperand &use) {
    uses.push_back(&use);
    return needs[withoutReshapes(use.get())];
  }

  void rewrite(OpOperand &use) {
    Operation *user = use.getOwner();
    builder.setLoc(user->getLoc());
    builder.setInsertionPoint(user);
    Value whole = use.get(), array = withoutReshapes(whole);
    Needs asked = needs.lookup(array);
    Scaled scaled = scaling.narrowed(array, asked.top, asked.isRoomy);
    auto outer = dyn_cast<OuterAddOp>(user);
    bool isColumns = outer && &use == &outer.getColumnsMutable();
    if (isColumns)
      scaled = scaling.weighed(array, &lastRows);
    else if (!isa<tile::MmaOp>(user))
      lastRows = scaled = scaling.weighed(array, nullptr);
    if (whole.getType() != array.getType())
      scaled.elements =
          ReshapeOp::create(builder, whole.getType(), scaled.elements);
    if (auto product = dyn_cast<tile::MmaOp>(user))
      return scaling.multiply(product, array, scaled);
    if (isa<tile::NarrowOp>(user))
      return user->replaceAllUsesWith(ValueRange{scaled.elements, scaled.unit});
    // A bias is known by having the same operand as its layer's matrix.
    Value &operand = summed[whole];
    if (!operand || isColumns)
      operand = tile::ScaleOp::create(builder, whole.getType(), scaled.elements,
                                      scaled.unit,
                                      builder.getI64IntegerAttr(*scaled.top));
    use.set(operand);
  }

  /// So that the array itself need not be multiplied out.
  void testScaledSigns(arith::CmpFOp test) {
    Value signs = scaling.signsOf(test.getLhs());
    Operation *source = signs ? signs.getDefiningOp() : nullptr;
    if (!source || source->getBlock() != &block)
      return;
    // Signs that are only stored can wait until the array has been rounded.
    for (Operation *reader : test->getUsers())
      if (auto write = dyn_cast<ScatterOp>(reader);
          write && write->getBlock() == &block &&
          block.getOps<GuardOp>().empty() && test->isBeforeInBlock(source) &&
          tensorOf(write.getSink()).getRole() == Role::Scratch) {
        Operation *first = block.getTerminator();
        for (Operation *user : signs.getUsers())
          if (isa<tile::ShrinkOp>(user) && user->isBeforeInBlock(first))
            first = user;
        if (first != block.getTerminator() && write->isBeforeInBlock(first))
          write->moveAfter(first);
      }
    if (!llvm::all_of(test->getUsers(), [&](Operation *user) {
          return source->isBeforeInBlock(block.findAncestorOpInBlock(*user));
        }))
      return;
    if (test->isBeforeInBlock(source))
      test->moveAfter(source);
    test.getLhsMutable().assign(signs);
  }

  Block &block;
  ImplicitLocOpBuilder builder;
  Scaling scaling;
  SmallVector<OpOperand *> uses;
  DenseMap<Value, Needs> needs;
  DenseMap<Value, Value> summed;
  Scaled lastRows;
};

struct ScaleProducts : transforms::impl::ScaleProductsPassBase<ScaleProducts> {
  void runOnOperation() override {
    if (!narrowType(getOperation()).isF16())
      return;
    for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
      bool hasProducts = usesTensorCores(kernel);
      kernel.walk([&](Block *block) {
        eraseDeadOps(*block);
        BlockScaler(*block, hasProducts).run();
      });
    }
  }
};

} // namespace
