// Moves values between an item's own lanes and those that hold its row.

#include "Rows.h"

#include "../GpuEmitter.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Rows::Rows(GpuEmitter &items)
    : count(items.width / 8), items(items), code(items.code), warp(items.warp) {
}

Value Rows::itemOfRow(int64_t row) {
  return code.add(code.div(warp.lane, 4), 8 * row);
}

Value Rows::columnOf(int64_t tile) {
  return code.add(code.mul(code.rem(warp.lane, 4), 2), 8 * tile);
}

/// Whether a value is a few integer operations on the item's index and on
/// values that all items share, as most addresses are.
bool Rows::followsFromItem(Value value, int depth) {
  if (value == items.item || items.common.contains(value) ||
      IrBuilder::isConstant(value))
    return true;
  Operation *op = value.getDefiningOp();
  return depth > 0 &&
         isa_and_present<arith::AddIOp, arith::MulIOp, arith::ExtUIOp,
                         arith::DivUIOp, arith::RemSIOp, arith::SelectOp,
                         arith::AndIOp, arith::CmpIOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return followsFromItem(operand, depth - 1);
         });
}

Value Rows::forItem(Value value, Value other) {
  if (value == items.item)
    return other;
  if (items.common.contains(value) || IrBuilder::isConstant(value))
    return value;
  IRMapping operands;
  for (Value operand : value.getDefiningOp()->getOperands())
    operands.map(operand, forItem(operand, other));
  return code.builder.clone(*value.getDefiningOp(), operands)->getResult(0);
}

Value Rows::of(Value value, int64_t row) {
  if (items.common.contains(value) || IrBuilder::isConstant(value))
    return value;
  Value known = values.lookup({value, row});
  if (known && known.getParentBlock() == code.builder.getBlock())
    return known;
  if (followsFromItem(value))
    known = forItem(value, code.add(items.firstOfWarp, itemOfRow(row)));
  else
    known = warp.shuffle(ShuffleKind::Index, value,
                         code.mul(itemOfRow(row), items.lanesPerItem));
  return values[{value, row}] = known;
}

/// Each warp has room for one tile, as two halves of four columns. The gap
/// between the halves keeps both layouts free of bank conflicts.
Value Rows::stagingSlot(Value item, Value column) {
  Value bytes =
      code.add(code.mul(warp.index, items.stagingBytes), code.mul(item, 16));
  bytes =
      code.add(bytes, code.mul(code.div(column, 4), items.stagingBytes / 2));
  bytes = code.add(bytes, code.mul(code.rem(column, 4), 4));
  return code.advance(
      items.sharedMemory(0, items.stagingBytes * items.schedule.getWarps()),
      code.builder.getI8Type(), bytes);
}

Fragment Rows::fromLanes(Array &array, int64_t tile) {
  SmallVector<Value, 8> columns;
  for (int64_t at = 8 * tile; at < 8 * tile + 8; ++at)
    columns.push_back(array.at(std::min(at, array.size - 1)));
  Fragment fragment;
  if (llvm::all_equal(columns)) {
    for (int64_t row = 0; row < count; ++row)
      fragment.append(2, of(columns[0], row));
    return fragment;
  }

  Type element = columns[0].getType();
  Type word = element.isInteger(1) ? code.builder.getI32Type() : element;
  for (Value &column : columns)
    column = items.toStorage(column, word);
  Value item = code.div(warp.lane, items.lanesPerItem);
  Value low = code.pack(ArrayRef(columns).take_front(4));
  Value high = code.pack(ArrayRef(columns).take_back(4));
  if (items.lanesPerItem == 1) {
    code.store(low, stagingSlot(item, code.i32(0)));
    code.store(high, stagingSlot(item, code.i32(4)));
  } else {
    Value side = code.rem(warp.lane, 2);
    code.store(code.select(code.equal(side, code.i32(0)), low, high),
               stagingSlot(item, code.mul(side, 4)));
  }
  warp.synchronize();
  for (int64_t row = 0; row < count; ++row) {
    Value pair = code.load(VectorType::get(2, word),
                           stagingSlot(itemOfRow(row), columnOf(0)));
    for (int64_t side : {0, 1})
      fragment.push_back(items.fromStorage(code.unpack(pair, side), element));
  }
  warp.synchronize();
  return fragment;
}

void Rows::stage(const Fragment &fragment) {
  for (int64_t row = 0; row < count; ++row)
    code.store(code.pack(ArrayRef(fragment).slice(2 * row, 2)),
               stagingSlot(itemOfRow(row), columnOf(0)));
  warp.synchronize();
}

SmallVector<Address> Rows::placesOf(const Address &place) {
  SmallVector<Address> rows(count, place);
  for (auto [row, one] : llvm::enumerate(rows)) {
    one.start = of(place.start, row);
    one.first = of(place.first, row);
    one.valid = of(place.valid, row);
  }
  return rows;
}

SmallVector<Value, 8> Rows::toLanes(const Fragment &tile, int64_t columns) {
  stage(tile);
  SmallVector<Value, 8> elements;
  for (int64_t first = 0; first < columns; first += 4) {
    Value four = code.load(
        VectorType::get(4, tile[0].getType()),
        stagingSlot(code.div(warp.lane, items.lanesPerItem), code.i32(first)));
    for (int64_t at = first; at < std::min(first + 4, columns); ++at)
      elements.push_back(code.unpack(four, at - first));
  }
  warp.synchronize();
  return elements;
}

// The four lanes that hold the same rows each offer another.
Value Rows::toLanes(ArrayRef<Value> scalars) {
  Value offered = scalars[0];
  for (int64_t row = 1; row < count; ++row)
    offered = code.select(code.equal(code.rem(warp.lane, 4), code.i32(row)),
                          scalars[row], offered);
  Value own = code.div(warp.lane, items.lanesPerItem);
  return warp.shuffle(
      ShuffleKind::Index, offered,
      code.add(code.mul(code.rem(own, 8), 4), code.div(own, 8)));
}
