// The arrays of one block, in the layout of tensor cores.

#include "Layouts.h"

#include "phasec/Analysis/BlockSums.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

RankedTensorType transforms::fragmentsLike(Value array) {
  return tile::fragmentsType(sizeOf(array.getType()),
                             getElementTypeOrSelf(array));
}

bool transforms::runsInStep(Block &block) {
  return block
      .walk([](Operation *op) {
        return isa<tile::MmaOp>(op) || isGrouped(op) ||
                       analysis::sumsOverBlock(op) ||
                       llvm::any_of(op->getResultTypes(), tile::isInFragments)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The elements before a slice, or 0 for any other op.
static int64_t skippedBy(Operation *op) {
  auto slice = dyn_cast<SliceOp>(op);
  return slice ? slice.getOffset() * sizeOf(rowType(slice.getType())) : 0;
}

/// Whether each column of the result needs only the same column of each array.
static bool goesByColumn(Operation *op) {
  auto rounding = dyn_cast<arith::TruncFOp>(op);
  if (rounding && rounding.getRoundingmode())
    return false;
  return op->hasTrait<OpTrait::Elementwise>() || isa<tile::ScaleOp>(op);
}

/// A long constant of integers, such as the counters of a layer's random
/// numbers. Null for anything else.
static DenseElementsAttr countersOf(Value array) {
  DenseElementsAttr values;
  return matchPattern(array, m_Constant(&values)) && !values.isSplat() &&
                 values.getElementType().isInteger(32) &&
                 values.size() >= tile::narrowestTiled
             ? values
             : nullptr;
}

GatherOp Layouts::readOf(Value array) const {
  Operation *op = array.getDefiningOp();
  if (isa_and_present<ReshapeOp, arith::ExtFOp, tile::ScaleOp, SliceOp>(op)) {
    GatherOp gather = readOf(op->getOperand(0));
    return gather && isa<SliceOp>(op) && tile::holdsBits(gather.getTable())
               ? nullptr
               : gather;
  }
  auto gather = dyn_cast_or_null<GatherOp>(op);
  if (!gather)
    return {};
  // A lane reads a short row of its own in one instruction.
  bool isShared = llvm::all_of(gather.getIndices(), [](Value index) {
    return matchPattern(index, m_Constant());
  });
  TensorOp tensor = tensorOf(gather.getTable());
  if (sizeOf(gather.getType()) < (isShared ? 2 : 8) || tensor.getBands() ||
      written.contains(tensor) ||
      (tile::holdsBits(gather.getTable()) && gather.getIndices().size() > 1))
    return {};
  return gather;
}

Layouts::Source Layouts::findSource(Value array) {
  if (readOf(array) || countersOf(array))
    return Source::Memory;
  Operation *op = array.getDefiningOp();
  if (!op || op->getBlock() != &block || shapeOf(array.getType()).empty())
    return Source::Lanes;
  if (isa<tile::ConvertOp>(op))
    return Source::Product;
  Source source = Source::Lanes;
  if (goesByColumn(op) || isa<ReshapeOp, SliceOp, ConcatOp>(op))
    for (Value operand : op->getOperands())
      source = std::max(source, sourceOf(operand));
  return source;
}

Layouts::Source Layouts::sourceOf(Value array) {
  if (auto known = sources.find(array); known != sources.end())
    return known->second;
  Source source = findSource(array);
  return sources[array] = source;
}

void Layouts::define(Value array, Value laid) {
  sources[array] = Source::Product;
  versions[array] = laid;
}

Value Layouts::inFragments(Value array) {
  if (Value known = versions.lookup(array))
    return known;
  ImplicitLocOpBuilder builder(array.getLoc(), &block, block.begin());
  if (array.getParentBlock() == &block)
    builder.setInsertionPointAfterValue(array);
  Value laid = build(builder, array);
  return versions[array] = laid;
}

/// The same op on other operands.
static Value redo(ImplicitLocOpBuilder &builder, Operation *op,
                  ValueRange operands, int64_t size) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  Value result = copy->getResult(0);
  result.setType(tile::fragmentsType(size, getElementTypeOrSelf(result)));
  return result;
}

Value Layouts::build(ImplicitLocOpBuilder &builder, Value array) {
  RankedTensorType type = fragmentsLike(array);
  Operation *op = array.getDefiningOp();
  if (SplatElementsAttr splat; matchPattern(array, m_Constant(&splat)))
    return arith::ConstantOp::create(builder, splat.resizeSplat(type));
  if (DenseElementsAttr values = countersOf(array)) {
    Value chunk = tile::LookupOp::create(
        builder,
        tile::fragmentsType(llvm::alignTo(values.size(), tile::narrowestChunk),
                            values.getElementType()),
        values, createIndex(builder, builder.getLoc(), 0), 0);
    return chunk.getType() == type
               ? chunk
               : tile::SpliceOp::create(builder, type, chunk, {0},
                                        {values.size()});
  }
  if (isa_and_present<SplatOp>(op))
    return tile::BroadcastOp::create(builder, type, op->getOperand(0));
  if (isa_and_present<ReshapeOp>(op) && op->getBlock() == &block)
    return inFragments(op->getOperand(0));
  if (sourceOf(array) == Source::Lanes)
    return tile::ConvertOp::create(builder, type, array);
  if (readOf(array) && (op->getBlock() != &block || isa<GatherOp, SliceOp>(op)))
    return read(builder, array, 0, sizeOf(type));
  if (isa<tile::ConvertOp>(op))
    return tile::SpliceOp::create(builder, type, op->getOperands(), {0},
                                  {sizeOf(type)});
  if (isa<SliceOp, ConcatOp>(op))
    return splice(builder, array);
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands)
    if (isa<RankedTensorType>(operand.getType()))
      operand = inFragments(operand);
  return redo(builder, op, operands, sizeOf(type));
}

Value Layouts::read(ImplicitLocOpBuilder &builder, Value array, int64_t first,
                    int64_t size) {
  Operation *op = array.getDefiningOp();
  if (auto gather = dyn_cast<GatherOp>(op))
    return tile::ReadOp::create(
        builder, gather.getLoc(),
        tile::fragmentsType(size, getElementTypeOrSelf(array)),
        gather.getTable(), gather.getIndices(),
        createIndex(builder, builder.getLoc(), 0), first);
  SmallVector<Value> operands(op->getOperands());
  operands[0] = read(builder, operands[0], first + skippedBy(op), size);
  return isa<ReshapeOp, SliceOp>(op) ? operands[0]
                                     : redo(builder, op, operands, size);
}

// A tile of eight columns that lies whole in one part passes through. Any other
// is put together in the lanes.
Value Layouts::splice(ImplicitLocOpBuilder &builder, Value array) {
  Operation *op = array.getDefiningOp();
  int64_t size = sizeOf(array.getType());
  auto locate = [&](int64_t column) -> std::pair<Value, int64_t> {
    int64_t first = column + skippedBy(op);
    int64_t wanted = std::min<int64_t>(8, size - column);
    for (Value part : op->getOperands()) {
      if (first >= 0 && first % 8 == 0 &&
          first + wanted <= sizeOf(part.getType()))
        return {inFragments(part), first};
      first -= sizeOf(part.getType());
    }
    return {};
  };
  Value converted;
  SmallVector<Value> inputs;
  SmallVector<int64_t> offsets, lengths;
  for (int64_t column = 0; column < size; column += 8) {
    auto [input, offset] = locate(column);
    if (!input) {
      if (!converted)
        converted =
            tile::ConvertOp::create(builder, fragmentsLike(array), array);
      input = converted;
      offset = column;
    }
    if (inputs.empty() || inputs.back() != input ||
        offsets.back() + lengths.back() != offset) {
      inputs.push_back(input);
      offsets.push_back(offset);
      lengths.push_back(0);
    }
    lengths.back() += std::min<int64_t>(8, size - column);
  }
  if (inputs[0].getType() == fragmentsLike(array) && inputs.size() == 1)
    return inputs[0];
  return tile::SpliceOp::create(builder, fragmentsLike(array), inputs, offsets,
                                lengths);
}
