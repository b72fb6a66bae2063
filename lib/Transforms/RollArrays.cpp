// roll-arrays: turns arithmetic on long arrays into loops over their rows.
//
// The back ends emit every element of an array by itself, which suits those
// that fit in registers.

#include "phasec/Transforms/Passes.h"

#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_ROLLARRAYSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

static constexpr int64_t longestUnrolled = 512;

/// The array that an op works through row by row, if it does.
static Value arrayOf(Operation *op) {
  if (auto sum = dyn_cast<SumOp>(op))
    return sum.getInput();
  if (auto write = dyn_cast<ScatterOp>(op)) {
    // Conditions are stored a word of bits at a time.
    bool isWhole = write.getCombine() == Combine::Append ||
                   getElementTypeOrSelf(write.getValue()).isInteger(1);
    return isWhole ? Value() : write.getValue();
  }
  return op->hasTrait<OpTrait::Elementwise>() ? op->getResult(0) : Value();
}

namespace {

class ArrayRoller {
public:
  /// A layer's vectors have layouts and loops of their own.
  explicit ArrayRoller(tile::KernelOp kernel) {
    kernel.walk([&](Operation *op) {
      if (!isa<LinearOp, tile::MmaOp, OuterAddOp>(op))
        return;
      for (Type type :
           llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
        if (isa<ShapedType>(type))
          layerWidths.insert(sizeOf(type));
    });
  }

  /// Ops with as many rows share a loop, until something needs their results.
  void roll(Block &block) {
    SetVector<Operation *> run;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      int64_t rows = rowsOf(&op);
      auto awaits = [&](Value input) {
        Operation *source = input.getDefiningOp();
        return run.contains(source) && (!rows || isa<SumOp>(source));
      };
      bool interrupts = rows ? !run.empty() && rows != rowsOf(run[0])
                             : op.getNumRegions() || !op.getNumResults();
      if (interrupts || llvm::any_of(op.getOperands(), awaits))
        replaceByMap(std::exchange(run, {}), &op);
      if (rows)
        run.insert(&op);
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          roll(inner);
    }
  }

private:
  /// Zero for an op that stays as it is.
  int64_t rowsOf(Operation *op) const {
    Value array = arrayOf(op);
    int64_t size = array ? sizeOf(array.getType()) : 0;
    return size > longestUnrolled && !layerWidths.contains(size)
               ? shapeOf(array.getType())[0]
               : 0;
  }

  void replaceByMap(const SetVector<Operation *> &run, Operation *before) {
    if (run.empty())
      return;
    Location loc = run[0]->getLoc();
    OpBuilder builder(before);
    auto body = std::make_unique<Block>();
    Value index = body->addArgument(builder.getI32Type(), loc);
    builder.setInsertionPointToEnd(body.get());
    IRMapping rows;
    SmallVector<Value> results, sums;
    for (Operation *op : run) {
      for (Value input : op->getOperands())
        if (isa<ShapedType>(input.getType()) && !rows.contains(input))
          rows.map(input,
                   ExtractOp::create(builder, op->getLoc(), input, index));
      if (auto sum = dyn_cast<SumOp>(op)) {
        if (isa<ShapedType>(rowType(sum.getInput().getType())))
          builder.clone(*op, rows);
        else
          rows.map(sum.getResult(), rows.lookup(sum.getInput()));
        sums.push_back(sum);
      } else if (isa<ScatterOp>(op)) {
        cast<ScatterOp>(builder.clone(*op, rows))
            .getIndicesMutable()
            .append(index);
      } else {
        Value array = op->getResult(0);
        builder.clone(*op, rows)->getResult(0).setType(
            rowType(array.getType()));
        if (llvm::any_of(array.getUsers(),
                         [&](Operation *user) { return !run.contains(user); }))
          results.push_back(array);
      }
    }
    size_t numStacked = results.size();
    results.append(sums);
    YieldOp::create(builder, loc, llvm::map_to_vector(results, [&](Value each) {
                      return rows.lookup(each);
                    }));

    builder.setInsertionPoint(before);
    int64_t count = rowsOf(run[0]);
    MapOp map = createMap(builder, loc, createIndex(builder, loc, count), count,
                          numStacked, std::move(body));
    for (auto [result, made] : llvm::zip_equal(results, map.getResults()))
      result.replaceAllUsesWith(made);
    for (Operation *op : llvm::reverse(run))
      op->erase();
    roll(*map.getBody());
  }

  DenseSet<int64_t> layerWidths;
};

struct RollArrays : transforms::impl::RollArraysPassBase<RollArrays> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>())
      ArrayRoller(kernel).roll(*kernel.getBody());
  }
};

} // namespace
