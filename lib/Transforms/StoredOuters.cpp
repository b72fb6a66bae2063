// The weight gradients of a launch that only multiplies stored rows.

#include "StoredOuters.h"

#include "Layers.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// Null unless this reads a row of a columnar tensor.
static GatherOp readOfRow(Value row) {
  auto read = row.getDefiningOp<GatherOp>();
  return read && read.getIndices().size() == 1 &&
                 tensorOf(read.getTable()).getColumnar()
             ? read
             : nullptr;
}

Value transforms::tableOfOwnRow(Value row, tile::KernelOp kernel) {
  GatherOp read = readOfRow(row);
  return read && read.getIndices()[0] == kernel.getIndex() ? read.getTable()
                                                           : Value();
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
      GatherOp unit = readOfRow(scale.getUnit());
      if (!unit)
        return std::nullopt;
      row.units = unit.getTable();
      row.index = unit.getIndices()[0];
      vector = scale.getInput();
    } else if (isa<arith::ExtFOp>(op) || (view && !view->start)) {
      vector = op->getOperand(0);
    } else {
      return std::nullopt;
    }
  }
  GatherOp read = readOfRow(vector);
  if (!read || (row.index && row.index != read.getIndices()[0]))
    return std::nullopt;
  row.table = read.getTable();
  row.index = read.getIndices()[0];
  Type half = narrowType(kernel);
  if (!tile::isHalf(half) || contentsOf(row.table).getElementType() != half ||
      sizeOf(vector.getType()) % 8 || bool(row.units) != half.isF16())
    return std::nullopt;
  return row;
}

SmallVector<StoredOuter> transforms::findStoredOuters(tile::KernelOp kernel) {
  SmallVector<StoredOuter> found;
  Block &body = *kernel.getBody();
  for (OuterAddOp outer : body.getOps<OuterAddOp>()) {
    std::optional<StoredRow> rows = findStoredRow(outer.getRows(), kernel),
                             columns =
                                 findStoredRow(outer.getColumns(), kernel);
    if (!rows || !columns || rows->index != kernel.getIndex() ||
        isGrouped(outer))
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
  SmallVector<StoredOuter> outers = findStoredOuters(kernel);
  return !outers.empty() && llvm::all_of(outers, [&](const StoredOuter &outer) {
    return outer.columns.index == kernel.getIndex() ||
           tableOfOwnRow(outer.columns.index, kernel);
  });
}
