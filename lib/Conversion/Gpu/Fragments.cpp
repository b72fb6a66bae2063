// Arrays in the layout of tensor cores, and the ways into and out of it.
//
// Lane `4g + t` holds columns `2t` and `2t + 1` of each tile of eight, for the
// items `g`, `g + 8`, and so on: its *rows*.

#include "FixedPointSums.h"
#include "GpuEmitter.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using Origin = Array::Origin;

Value GpuEmitter::itemOfRow(int64_t row) {
  return code.add(code.div(warp.lane, 4), 8 * row);
}

Value GpuEmitter::columnOf(int64_t tile) {
  return code.add(code.mul(code.rem(warp.lane, 4), 2), 8 * tile);
}

/// Whether a value is a few integer operations on the item's index and on
/// values that all items share, as most addresses are.
bool GpuEmitter::followsFromItem(Value value, int depth) {
  if (value == item || common.contains(value) || IrBuilder::isConstant(value))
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

Value GpuEmitter::forItem(Value value, Value other) {
  if (value == item)
    return other;
  if (common.contains(value) || IrBuilder::isConstant(value))
    return value;
  IRMapping operands;
  for (Value operand : value.getDefiningOp()->getOperands())
    operands.map(operand, forItem(operand, other));
  return code.builder.clone(*value.getDefiningOp(), operands)->getResult(0);
}

Value GpuEmitter::ofRow(Value value, int64_t row) {
  if (common.contains(value) || IrBuilder::isConstant(value))
    return value;
  Value known = rowValues.lookup({value, row});
  if (known && known.getParentBlock() == code.builder.getBlock())
    return known;
  if (followsFromItem(value))
    known = forItem(value, code.add(firstOfWarp, itemOfRow(row)));
  else
    known = warp.shuffle(ShuffleKind::Index, value,
                         code.mul(itemOfRow(row), lanesPerItem));
  return rowValues[{value, row}] = known;
}

/// Each warp has room for one tile, as two halves of four columns. The gap
/// between the halves keeps both layouts free of bank conflicts.
Value GpuEmitter::stagingSlot(Value item, Value column) {
  Value bytes =
      code.add(code.mul(warp.index, stagingBytes), code.mul(item, 16));
  bytes = code.add(bytes, code.mul(code.div(column, 4), stagingBytes / 2));
  bytes = code.add(bytes, code.mul(code.rem(column, 4), 4));
  return code.advance(sharedMemory(0, stagingBytes * schedule.getWarps()),
                      code.builder.getI8Type(), bytes);
}

Fragment GpuEmitter::fromLanes(Array &array, int64_t tile) {
  SmallVector<Value, 8> columns;
  for (int64_t at = 8 * tile; at < 8 * tile + 8; ++at)
    columns.push_back(array.at(std::min(at, array.size - 1)));
  Fragment fragment;
  if (llvm::all_equal(columns)) {
    for (int64_t row = 0; row < numRows; ++row)
      fragment.append(2, ofRow(columns[0], row));
    return fragment;
  }

  Type element = columns[0].getType();
  Type word = element.isInteger(1) ? code.builder.getI32Type() : element;
  for (Value &column : columns)
    column = toStorage(column, word);
  Value item = code.div(warp.lane, lanesPerItem);
  Value low = code.pack(ArrayRef(columns).take_front(4));
  Value high = code.pack(ArrayRef(columns).take_back(4));
  if (lanesPerItem == 1) {
    code.store(low, stagingSlot(item, code.i32(0)));
    code.store(high, stagingSlot(item, code.i32(4)));
  } else {
    Value side = code.rem(warp.lane, 2);
    code.store(code.select(code.equal(side, code.i32(0)), low, high),
               stagingSlot(item, code.mul(side, 4)));
  }
  warp.synchronize();
  for (int64_t row = 0; row < numRows; ++row) {
    Value pair = code.load(VectorType::get(2, word),
                           stagingSlot(itemOfRow(row), columnOf(0)));
    for (int64_t side : {0, 1})
      fragment.push_back(fromStorage(code.unpack(pair, side), element));
  }
  warp.synchronize();
  return fragment;
}

void GpuEmitter::stage(const Fragment &fragment) {
  for (int64_t row = 0; row < numRows; ++row)
    code.store(code.pack(ArrayRef(fragment).slice(2 * row, 2)),
               stagingSlot(itemOfRow(row), columnOf(0)));
  warp.synchronize();
}

void GpuEmitter::toLanes(Array &array, int64_t tile) {
  Fragment fragment = fragmentOf(array, tile);
  stage(fragment);
  for (int64_t first = 8 * tile; first < std::min(8 * tile + 8, array.size);
       first += 4) {
    Value four = code.load(
        VectorType::get(4, fragment[0].getType()),
        stagingSlot(code.div(warp.lane, lanesPerItem), code.i32(first % 8)));
    for (int64_t at = first; at < std::min(first + 4, array.size); ++at)
      array.known[at] = code.unpack(four, at - first);
  }
  warp.synchronize();
}

LazyValue GpuEmitter::inFragments(int64_t size) {
  auto array = std::make_shared<Array>(size, [this](Array &self, int64_t at) {
    toLanes(self, at / 8);
    return self.known[at];
  });
  array->origin = Origin::Product;
  return array;
}

Fragment GpuEmitter::fragmentOf(Array &array, int64_t tile) {
  if (auto known = array.fragments.find(tile); known != array.fragments.end())
    return known->second;
  auto located = array.atOwnLine();
  Fragment fragment;
  if (array.fragment)
    fragment = array.fragment(tile);
  if (fragment.empty())
    fragment = fromLanes(array, tile);
  return array.isCheap ? fragment : array.fragments[tile] = fragment;
}

Fragment GpuEmitter::paddedFragmentOf(Array &array, int64_t tile) {
  Fragment fragment = fragmentOf(array, tile);
  for (auto [at, value] : llvm::enumerate(fragment))
    if (8 * tile + 8 > array.size)
      value = code.orZero(
          code.less(code.add(columnOf(tile), at % 2), array.size), value);
  return fragment;
}

Fragment GpuEmitter::halvesOf(Array &array, int64_t tile) {
  if (8 * tile >= array.size)
    return Fragment(numRows, code.zero(VectorType::get(2, warp.half)));
  if (auto known = array.halves.find(tile); known != array.halves.end())
    return known->second;
  auto located = array.atOwnLine();
  Fragment halves;
  if (array.rounded && 8 * tile + 8 <= array.size)
    halves = array.rounded(tile);
  if (!halves.empty())
    return array.halves[tile] = halves;
  Fragment fragment = paddedFragmentOf(array, tile);
  for (int64_t row = 0; row < numRows; ++row)
    halves.push_back(warp.round(fragment[2 * row], fragment[2 * row + 1]));
  return array.halves[tile] = halves;
}

void GpuEmitter::describeElementwise(Operation *op,
                                     ArrayRef<LazyValue> operands,
                                     Array &result) {
  for (const LazyValue &operand : operands)
    result.origin = std::max(result.origin, operand->origin);
  if (result.origin == Origin::Lanes)
    return;
  describeRelu(op, operands, result);
  result.fragment = [=, this,
                     inputs = SmallVector<LazyValue>(operands)](int64_t tile) {
    SmallVector<Fragment, 3> fragments;
    for (const LazyValue &input : inputs)
      fragments.push_back(fragmentOf(*input, input->size == 1 ? 0 : tile));
    Fragment computed;
    for (int64_t at = 0; at < 2 * numRows; ++at)
      computed.push_back(
          apply(op, llvm::map_to_vector<3>(
                        fragments, [&](Fragment &one) { return one[at]; })));
    return computed;
  };
}

void GpuEmitter::describe(Operation *op, ArrayRef<LazyValue> operands,
                          Array &result) {
  if (!hasProducts)
    return;
  if (!isa<RankedTensorType>(op->getResult(0).getType())) {
    result.isRowwise = op->hasTrait<OpTrait::Elementwise>() &&
                       llvm::any_of(operands, [](const LazyValue &operand) {
                         return operand->isRowwise;
                       });
    if (!result.isRowwise)
      return;
  }
  if (op->hasTrait<OpTrait::Elementwise>())
    return describeElementwise(op, operands, result);

  // A slice or a concatenation passes on the tiles that it keeps whole.
  int64_t start = 0;
  if (auto slice = dyn_cast<phase::SliceOp>(op))
    start = -slice.getOffset() * phase::sizeOf(phase::rowType(slice.getType()));
  else if (!isa<phase::ConcatOp>(op))
    return;
  for (const LazyValue &operand : operands)
    result.origin = std::max(result.origin, operand->origin);
  auto locate = [start, size = result.size,
                 parts = SmallVector<LazyValue>(operands)](
                    int64_t tile) -> std::pair<LazyValue, int64_t> {
    int64_t first = 8 * tile - start,
            wanted = std::min<int64_t>(8, size - 8 * tile);
    for (const LazyValue &part : parts) {
      if (first >= 0 && first % 8 == 0 && first + wanted <= part->size)
        return {part, first / 8};
      first -= part->size;
    }
    return {};
  };
  result.fragment = [=, this](int64_t tile) {
    auto [part, own] = locate(tile);
    return part ? fragmentOf(*part, own) : Fragment();
  };
  result.rounded = [=, this](int64_t tile) {
    auto [part, own] = locate(tile);
    return part ? halvesOf(*part, own) : Fragment();
  };
}

SmallVector<Address> GpuEmitter::placesOfRows(const Address &place) {
  SmallVector<Address> rows(numRows, place);
  for (auto [row, one] : llvm::enumerate(rows)) {
    one.start = ofRow(place.start, row);
    one.first = ofRow(place.first, row);
    one.valid = ofRow(place.valid, row);
  }
  return rows;
}

SmallVector<VectorAccess> GpuEmitter::runsOfTile(ArrayRef<Address> rows,
                                                 int64_t size, int64_t tile) {
  int64_t length = std::min<int64_t>(2, runLength(rows[0], size));
  SmallVector<VectorAccess> runs;
  for (Address place : rows)
    for (int64_t side = 0; side < 2; side += length) {
      Value column = code.add(columnOf(tile), side);
      if (8 * tile + 8 > size) {
        Value inside = code.less(column, size);
        place.valid = code.both(place.valid, inside);
        column = code.orZero(inside, column);
      }
      runs.push_back(runAt(place, column, length));
    }
  return runs;
}

// For a long row, choosing the address costs less than a select for each word.
Value GpuEmitter::zerosFor(const Address &place, int64_t size) {
  int64_t bytes = size * place.storage.getIntOrFloatBitWidth() / 8;
  if (!place.readOnly || place.panel || IrBuilder::isConstant(place.valid) ||
      bytes < 16 || bytes > 4096 || machine.isVulkan() ||
      FixedPointSums::count(kernel, place.base))
    return {};
  Type i32 = code.builder.getI32Type();
  return constants.addressOf(code.builder.getZeroAttr(
      RankedTensorType::get(llvm::PowerOf2Ceil(bytes) / 4, i32)));
}

LazyValue GpuEmitter::read(const Address &given, int64_t size, Type element) {
  Address place = given;
  place.zeros = zerosFor(given, size);
  LazyValue array = Emitter::read(place, size, element);
  array->compute = [=, this, compute = array->compute](Array &self,
                                                       int64_t at) {
    if (at == 0)
      prefetch(place, size);
    return compute(self, at);
  };
  if (!hasProducts || (size < 8 && !IrBuilder::isConstant(place.start)) ||
      size == 1)
    return array;
  if (place.bits) {
    describeBits(place, *array);
    return array;
  }
  array->origin = Origin::Memory;
  array->isHalf = place.storage == warp.half;
  array->fragment = [=, this](int64_t tile) {
    if (tile == 0)
      prefetch(place, size);
    Fragment fragment;
    for (const VectorAccess &run : runsOfTile(placesOfRows(place), size, tile))
      for (Value value : loadIf(run, ofRow(mask, fragment.size() / 2)))
        fragment.push_back(fromStorage(value, element));
    return fragment;
  };
  return array;
}

void GpuEmitter::storeFragments(const Address &place, Array &array,
                                phase::Combine combine) {
  Address running = place;
  running.valid = code.both(mask, place.valid);
  SmallVector<Address> rows = placesOfRows(running);
  // One branch for each row, rather than for each run.
  SmallVector<SmallVector<std::pair<VectorAccess, Fragment>>> pending(numRows);
  auto flush = [&] {
    for (auto [row, runs] : llvm::zip_equal(rows, pending))
      code.ifThen(row.valid, [&] {
        for (auto &[run, values] : std::exchange(runs, {}))
          writeIf(run, values, combine, run.place.valid);
      });
  };
  SmallVector<Address> validRows = rows;
  for (Address &row : validRows)
    row.valid = code.boolean(true);
  for (int64_t tile = 0; 8 * tile < array.size; ++tile) {
    Fragment fragment;
    if (place.storage == warp.half)
      for (Value pair : halvesOf(array, tile))
        fragment.append({code.unpack(pair, 0), code.unpack(pair, 1)});
    else
      for (Value value : fragmentOf(array, tile))
        fragment.push_back(toStorage(value, place.storage));
    for (auto [each, run] :
         llvm::enumerate(runsOfTile(validRows, array.size, tile)))
      pending[each * run.length / 2].emplace_back(
          run, ArrayRef(fragment).slice(each * run.length, run.length));
    if (tile % 8 == 7 || 8 * tile + 8 >= array.size)
      flush();
  }
}
