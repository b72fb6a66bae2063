// assign-layouts: decides which ops work in the layout of tensor cores.

#include "phasec/Transforms/Passes.h"

#include "DeadOps.h"
#include "Layouts.h"
#include "phasec/Analysis/BlockSums.h"
#include "phasec/Analysis/GroupAdds.h"
#include "phasec/Analysis/WrittenTensors.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;
using namespace phasec::phase;
using namespace phasec::transforms;

/// So few elements are narrowed in the lanes that have them.
static constexpr int64_t longestInLanes = 16;

/// A shorter vector costs few registers in either layout.
static constexpr int64_t shortestSummedInFragments = 24;

/// Whether elementwise ops lead from a vector to a product, in any direction.
static bool isBesideProduct(Value vector) {
  SetVector<Value> found;
  found.insert(vector);
  for (size_t next = 0; next < found.size(); ++next) {
    Value value = found[next];
    if (isa_and_present<SplatOp, arith::ConstantOp>(value.getDefiningOp()))
      continue;
    SmallVector<Operation *> ops(value.getUsers());
    ops.push_back(value.getDefiningOp());
    for (Operation *op : ops) {
      if (isa_and_present<tile::MmaOp, OuterAddOp>(op))
        return true;
      if (!op || !(op->hasTrait<OpTrait::Elementwise>() ||
                   isa<tile::NarrowOp, tile::ScaleOp, tile::ShrinkOp>(op)))
        continue;
      for (Value other :
           llvm::concat<Value>(op->getOperands(), op->getResults()))
        if (sizeOf(other.getType()) > 1)
          found.insert(other);
    }
  }
  return false;
}

/// Moves the vectors that are summed just before an outer product to after the
/// last light op, so that they share their work.
static void gatherSums(Block &block) {
  for (OuterAddOp outer : block.getOps<OuterAddOp>()) {
    Operation *next = outer;
    for (Operation *op = outer->getPrevNode();
         op && sumsOverBlock(outer) && !isa<tile::MmaOp, OuterAddOp>(op) &&
         !op->getNumRegions();) {
      Operation *earlier = op->getPrevNode();
      if (sumsOverBlock(op))
        op->moveBefore(std::exchange(next, op));
      op = earlier;
    }
  }
}

/// Of an add at constant indices, or nothing if those are outside the tensor.
static std::optional<int64_t> offsetOfAdd(ScatterOp add) {
  RankedTensorType contents = contentsOf(add.getSink());
  int64_t offset = 0;
  for (auto [axis, index] : llvm::enumerate(add.getIndices())) {
    int64_t known = *getConstantIntValue(index);
    if (known < 0 || known >= contents.getDimSize(axis))
      return std::nullopt;
    offset += known * sizeOf(rowType(contents, axis + 1));
  }
  return offset;
}

namespace {

/// Gives each op that works in fragments a new version, before the old one.
class BlockLayouts {
public:
  BlockLayouts(Block &block, const DenseSet<TensorOp> &written)
      : block(block), layouts(block, written),
        builder(block.getParent()->getLoc(), block.getParent()->getContext()) {}

  void run() {
    // A guard between two sums would give them different items.
    if (block.getOps<GuardOp>().empty()) {
      gatherSums(block);
      findBiases();
    }
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      builder.setLoc(op->getLoc());
      builder.setInsertionPoint(op);
      if (biases.contains(op) || layOut(op))
        replaced.push_back(op);
    }
    for (Operation *op : replaced)
      retire(op);
  }

private:
  using Source = Layouts::Source;

  void findBiases() {
    for (OuterAddOp outer : block.getOps<OuterAddOp>())
      for (ScatterOp add : block.getOps<ScatterOp>())
        if (add.getValue() == outer.getRows() && add.getIndices().empty() &&
            sumsOverBlock(add) && sumsOverBlock(outer))
          biases.insert({add, outer});
  }

  /// False if `op` stays in the lanes.
  bool layOut(Operation *op) {
    return llvm::TypeSwitch<Operation *, bool>(op)
        .Case<tile::MmaOp, LinearOp>([&](auto) { return redo(op); })
        .Case([&](tile::NarrowOp narrow) { return layOutNarrow(narrow); })
        .Case([&](tile::ShrinkOp shrink) {
          return isWide(shrink.getInput()) && redo(op);
        })
        .Case([&](OuterAddOp outer) {
          return isGrouped(op) ? redo(op) : layOutOuter(outer);
        })
        .Case([&](ScatterOp write) { return layOutWrite(write); })
        .Case([&](SumOp sum) { return layOutSum(sum); })
        .Case([&](tile::ConvertOp convert) { return layOutChunk(convert); })
        .Default(false);
  }

  bool isWide(Value array) {
    return sizeOf(array.getType()) > longestInLanes ||
           layouts.sourceOf(array) != Source::Lanes;
  }

  /// The same op, with all of its arrays in fragments.
  bool redo(Operation *op) {
    Operation *copy = builder.clone(*op);
    for (OpOperand &operand : copy->getOpOperands())
      if (isa<RankedTensorType>(operand.get().getType()))
        operand.set(layouts.inFragments(operand.get()));
    for (auto [old, now] :
         llvm::zip_equal(op->getResults(), copy->getResults())) {
      if (!isa<RankedTensorType>(old.getType())) {
        old.replaceAllUsesWith(now);
        continue;
      }
      now.setType(fragmentsLike(old));
      layouts.define(old, now);
    }
    return true;
  }

  bool layOutNarrow(tile::NarrowOp narrow) {
    if (tile::onlyTestsForZeros(narrow))
      narrow.getResult().replaceAllUsesWith(narrow.getInput());
    return isWide(narrow.getInput()) && redo(narrow);
  }

  /// Its unit stays apart.
  Value operandOfSum(Value operand) {
    auto scale = operand.getDefiningOp<tile::ScaleOp>();
    if (!scale)
      return layouts.inFragments(operand);
    return tile::ScaleOp::create(builder, fragmentsLike(operand),
                                 layouts.inFragments(scale.getInput()),
                                 scale.getUnit(), scale.getTopAttr());
  }

  bool layOutOuter(OuterAddOp outer) {
    Value rows = operandOfSum(outer.getRows());
    Value columns = operandOfSum(outer.getColumns());
    SmallVector<Value> sinks;
    for (auto [bias, owner] : biases)
      if (owner == outer)
        sinks.push_back(
            builder.clone(*bias->getOperand(0).getDefiningOp())->getResult(0));
    tile::BlockSumOp::create(builder, outer.getSink(), rows, columns, sinks, 0);
    return true;
  }

  bool layOutWrite(ScatterOp write) {
    Value value = write.getValue();
    if (sumsOverBlock(write)) {
      if (std::optional<int64_t> offset = offsetOfAdd(write))
        tile::BlockSumOp::create(builder, write.getSink(), operandOfSum(value),
                                 Value(), ValueRange(), *offset);
      return true;
    }
    bool addsFloats = write.getCombine() == Combine::Add &&
                      getElementTypeOrSelf(value).isF32();
    if (layouts.sourceOf(value) != Source::Product ||
        sizeOf(value.getType()) < 8 || groupOfAdd(write) ||
        (write.getCombine() != Combine::Set && !addsFloats))
      return false;
    tile::WriteOp::create(builder, write.getCombine(), write.getSink(),
                          write.getIndices(), zeroColumn(),
                          layouts.inFragments(value));
    return true;
  }

  // In the lanes, the vector and all that follows from it would be in registers
  // twice.
  bool layOutSum(SumOp sum) {
    Value input = sum.getInput();
    int64_t size = sizeOf(input.getType());
    if (size < shortestSummedInFragments || !sum.getType().isF32() ||
        layouts.sourceOf(input) == Source::Lanes || !isBesideProduct(input))
      return false;
    Value column = zeroColumn();
    Value none = createZero(builder, sum.getLoc(), sum.getType());
    sum.replaceAllUsesWith(tile::RowSumOp::create(builder, sum.getType(),
                                                  layouts.inFragments(input),
                                                  column, none, size)
                               .getResult());
    return true;
  }

  /// What a chunk is made of, or a loop carries, may be in fragments already.
  bool layOutChunk(tile::ConvertOp convert) {
    Value input = convert.getInput();
    if (!tile::isInFragments(convert.getType()) ||
        layouts.sourceOf(input) == Source::Lanes)
      return false;
    convert.replaceAllUsesWith(
        tile::SpliceOp::create(builder, convert.getType(),
                               layouts.inFragments(input), {0},
                               {sizeOf(input.getType())})
            .getResult());
    return true;
  }

  Value zeroColumn() { return createIndex(builder, builder.getLoc(), 0); }

  /// Those who still need its plain result get a conversion.
  void retire(Operation *op) {
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    for (Value result : op->getResults())
      if (!result.use_empty())
        result.replaceAllUsesWith(tile::ConvertOp::create(
            builder, result.getType(), layouts.inFragments(result)));
    op->erase();
  }

  Block &block;
  Layouts layouts;
  ImplicitLocOpBuilder builder;
  /// The adds of an outer product's rows to a vector, each with its product.
  llvm::MapVector<Operation *, Operation *> biases;
  SmallVector<Operation *> replaced;
};

struct AssignLayouts : transforms::impl::AssignLayoutsPassBase<AssignLayouts> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>())
      if (usesTensorCores(kernel) || kernel.getScheduleAttr().getColumns())
        assign(kernel);
  }

  static void assign(tile::KernelOp kernel) {
    DenseSet<TensorOp> written = analysis::writtenTensors(kernel);
    // Inner blocks come first, and so see the ops around them as they were.
    SmallVector<Block *> blocks;
    kernel.getBodyRegion().walk([&](Block *block) {
      if (runsInStep(*block))
        blocks.push_back(block);
    });
    for (Block *block : blocks) {
      if (!isa<scf::ForOp>(block->getParentOp()))
        BlockLayouts(*block, written).run();
      eraseDeadOps(*block);
    }
  }
};

} // namespace
