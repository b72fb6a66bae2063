// tile-gradients: makes one matrix product of a stored layer's weight gradient.

#include "phasec/Transforms/Passes.h"

#include "Layers.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/Matchers.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_TILEGRADIENTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

namespace {

/// A vector that begins the item's row in a tensor.
struct StoredRow {
  Value table, units;
  /// Whether its elements that are not finite become zeros.
  bool isGuarded = false;
};

struct StoredOuter {
  OuterAddOp op;
  StoredRow rows, columns;
  SmallVector<ScatterOp> biases;
};

} // namespace

/// The table, if this reads the item's own row of a columnar tensor.
static Value tableOfOwnRow(Value row, tile::KernelOp kernel) {
  auto read = row.getDefiningOp<GatherOp>();
  if (!read || !llvm::equal(read.getIndices(), ValueRange(kernel.getIndex())) ||
      !tensorOf(read.getTable()).getColumnar())
    return {};
  return read.getTable();
}

/// `x`, if this is `select(abs(x) < infinity, x, 0)`.
static Value withoutGuard(Value vector) {
  auto select = vector.getDefiningOp<arith::SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  if (!test || test.getPredicate() != arith::CmpFPredicate::OLT)
    return {};
  Value x = select.getTrueValue();
  bool isGuard =
      matchPattern(test.getLhs(), m_Op<math::AbsFOp>(matchers::m_Val(x))) &&
      matchPattern(test.getRhs(), m_PosInfFloat()) &&
      matchPattern(select.getFalseValue(), m_AnyZeroFloat());
  return isGuard ? x : Value();
}

static std::optional<StoredRow> findStoredRow(Value vector,
                                              tile::KernelOp kernel) {
  StoredRow row;
  for (Operation *op; (op = vector.getDefiningOp()) && !isa<GatherOp>(op);) {
    std::optional<View> view = View::of(op);
    if (Value guarded = withoutGuard(vector)) {
      row.isGuarded = true;
      vector = guarded;
    } else if (auto scale = dyn_cast<tile::ScaleOp>(op); scale && !row.units) {
      row.units = tableOfOwnRow(scale.getUnit(), kernel);
      if (!row.units)
        return std::nullopt;
      vector = scale.getInput();
    } else if (isa<arith::ExtFOp>(op) || (view && !view->start)) {
      vector = op->getOperand(0);
    } else {
      return std::nullopt;
    }
  }
  row.table = tableOfOwnRow(vector, kernel);
  Type half = narrowType(kernel);
  if (!row.table || !tile::isHalf(half) ||
      contentsOf(row.table).getElementType() != half ||
      sizeOf(vector.getType()) % 8 || bool(row.units) != half.isF16())
    return std::nullopt;
  return row;
}

/// Empty if the kernel does anything else.
static SmallVector<StoredOuter> findStoredOuters(tile::KernelOp kernel) {
  SmallVector<StoredOuter> found;
  Block &body = *kernel.getBody();
  for (OuterAddOp outer : body.getOps<OuterAddOp>()) {
    std::optional<StoredRow> rows = findStoredRow(outer.getRows(), kernel),
                             columns =
                                 findStoredRow(outer.getColumns(), kernel);
    if (!rows || !columns || isGrouped(outer))
      return {};
    found.push_back({outer, *rows, *columns});
  }
  for (Operation &op : body) {
    if (isMemoryEffectFree(&op) || isa<OuterAddOp>(op))
      continue;
    auto bias = dyn_cast<ScatterOp>(op);
    if (!bias || bias.getCombine() != Combine::Add ||
        !bias.getIndices().empty())
      return {};
    StoredOuter *outer = llvm::find_if(found, [&](StoredOuter &known) {
      return known.op.getRows() == bias.getValue();
    });
    if (outer == found.end())
      return {};
    outer->biases.push_back(bias);
  }
  return found;
}

bool transforms::onlySumsStoredLayers(tile::KernelOp kernel) {
  return !findStoredOuters(kernel).empty();
}

static void tileGradients(tile::KernelOp kernel) {
  Block &body = *kernel.getBody();
  for (StoredOuter &outer : findStoredOuters(kernel)) {
    SmallVector<Value> units, biases;
    if (outer.rows.units)
      units = {outer.rows.units, outer.columns.units};
    for (ScatterOp bias : outer.biases) {
      biases.push_back(bias.getSink());
      bias.erase();
    }
    auto builder = OpBuilder::atBlockTerminator(&body);
    tile::OuterSumOp::create(builder, outer.op.getLoc(), outer.op.getSink(),
                             outer.rows.table, outer.columns.table, units,
                             biases, outer.rows.isGuarded,
                             outer.columns.isGuarded);
    outer.op.erase();
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

namespace {

struct TileGradients : transforms::impl::TileGradientsPassBase<TileGradients> {
  void runOnOperation() override {
    for (tile::KernelOp kernel : tiledKernels(getOperation()))
      tileGradients(kernel);
  }
};

} // namespace
