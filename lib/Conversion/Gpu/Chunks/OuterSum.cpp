// The weight gradient of a stored layer, as one matrix product over the items.
//
// A block takes a rectangle of the matrix, with sixteen rows for each warp, and
// a range of the items. Those stream through shared memory in *stages*. The sum
// is kept in the range's largest unit, and an item's rows are multiplied by its
// *share* of that on their way to the tensor cores.

#include "OuterSum.h"

#include "../FixedPointSums.h"
#include "phasec/CostModel/Space.h"
#include "phasec/Dialect/Tile/Columns.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Eight halves of one item.
static constexpr int64_t octetBytes = 16;

/// Shared memory begins with each warp's two largest units, and then the shares
/// of two stages, for the matrix and for the biases.
static constexpr int64_t longestStage = 64, sharesStart = 256,
                         stagesStart = sharesStart + 8 * longestStage;
static_assert(stagesStart <= costmodel::outerSumOverhead);

namespace {

class OuterSum {
public:
  OuterSum(IrBuilder &code, Warp &warp, tile::OuterSumOp op, Value numItems,
           Value shared, function_ref<Value(Value)> pointerOf);

  void emit();

private:
  /// The stored rows or columns, of which the block has `tiles` from `first`.
  struct Operand {
    Value pointer, units;
    int64_t storedTiles = 0, tiles = 0;
    bool isGuarded = false;
    /// Within a stage.
    int64_t offset = 0;
    Value first;
  };
  /// For the matrix, and for the biases.
  using Units = std::array<Value, 2>;

  Value sharedAt(Value bytes) {
    return code.advance(shared, code.builder.getI8Type(), bytes);
  }
  /// An item's row in an operand, and whether it has one.
  std::pair<Value, Value> rowOf(const Operand &operand, Value item);
  Value ownPieces(Value slot);
  void forEachPiece(
      const Operand &operand,
      function_ref<void(int64_t offset, int64_t tile, Value exists)> body);
  void request(Value item, Value slot);
  void dropInfinities(Value slot);
  Units unitsOf(Value item);
  Units findLargestUnits();
  Value sharesAt(Value stage, int64_t which, Value item);
  void storeShares(Value stage, Units own);
  void accumulate(Value stage, Value slot, MutableArrayRef<Value> sums,
                  function_ref<void()> meanwhile);
  SmallVector<Value> sumRange(Value guards);
  void add(Value sink, Value offset, ArrayRef<Value> sums, Value unit);
  void flush(ArrayRef<Value> sums);

  IrBuilder &code;
  Warp &warp;
  tile::OuterSumOp op;
  tile::ScheduleAttr schedule;
  Value numItems, shared;
  function_ref<Value(Value)> pointerOf;
  int64_t threads, stageItems = longestStage, stageBytes = 0;
  Operand rows, columns;
  /// The block's range of items, and the units of its sums.
  Value begin, end;
  Units units;
};

} // namespace

OuterSum::OuterSum(IrBuilder &code, Warp &warp, tile::OuterSumOp op,
                   Value numItems, Value shared,
                   function_ref<Value(Value)> pointerOf)
    : code(code), warp(warp), op(op),
      schedule(op->getParentOfType<tile::KernelOp>().getScheduleAttr()),
      numItems(numItems), shared(shared), pointerOf(pointerOf),
      threads(warpSize * schedule.getWarps()) {
  auto describe = [&](Value table, size_t which, bool isGuarded) {
    return Operand{
        .pointer = pointerOf(table),
        .units =
            op.getUnits().empty() ? Value() : pointerOf(op.getUnits()[which]),
        .storedTiles =
            phase::sizeOf(phase::rowType(phase::contentsOf(table))) / 8,
        .isGuarded = isGuarded};
  };
  rows = describe(op.getRows(), 0, op.getFiniteRows());
  columns = describe(op.getColumns(), 1, op.getFiniteColumns());
  std::tie(rows.tiles, columns.tiles) = op.getRectangle();
  auto bytes = [&] {
    return (rows.tiles + columns.tiles) * stageItems * octetBytes;
  };
  while (stageItems > 16 &&
         stagesStart + schedule.getDepth() * bytes() > schedule.getStaged())
    stageItems /= 2;
  stageBytes = bytes();
  columns.offset = rows.tiles * stageItems * octetBytes;
}

std::pair<Value, Value> OuterSum::rowOf(const Operand &operand, Value item) {
  Value present = code.less(item, end);
  if (&operand != &columns || !op.getSources())
    return {item, present};
  auto row = code.create<LLVM::LoadOp>(
      item.getType(), code.advance(pointerOf(op.getSources()), item.getType(),
                                   code.orZero(present, item)));
  row.setInvariant(true);
  int64_t length = phase::contentsOf(op.getColumns()).getDimSize(0);
  return {row, code.both(present, code.less(row, length))};
}

/// A stage has a tile of all its items, and then the next tile. A thread copies
/// pieces of one item.
Value OuterSum::ownPieces(Value slot) {
  return sharedAt(code.add(code.add(code.mul(slot, stageBytes), stagesStart),
                           code.mul(warp.thread, octetBytes)));
}

void OuterSum::forEachPiece(const Operand &operand,
                            function_ref<void(int64_t, int64_t, Value)> body) {
  int64_t together = threads / stageItems;
  Value own = code.div(warp.thread, stageItems);
  for (int64_t tile = 0; tile < std::min(operand.tiles, operand.storedTiles);
       tile += together) {
    Value exists = tile + together <= operand.tiles
                       ? code.boolean(true)
                       : code.less(own, operand.tiles - tile);
    if (operand.storedTiles % operand.tiles)
      exists = code.both(exists,
                         code.less(code.add(code.add(operand.first, own), tile),
                                   operand.storedTiles));
    body(operand.offset + tile * stageItems * octetBytes, tile, exists);
  }
}

/// Starts to copy the stage that begins at `item`.
void OuterSum::request(Value item, Value slot) {
  constexpr int64_t panel = tile::rowsPerPanel;
  Type byte = code.builder.getI8Type();
  Value own = code.add(item, code.rem(warp.thread, stageItems));
  Value to = ownPieces(slot);
  Type octet = VectorType::get(4, code.builder.getI32Type());
  SmallVector<std::pair<const Operand *, Value>, 2> absent;
  Value lacks = code.boolean(false);
  for (const Operand *operand : {&rows, &columns}) {
    auto [row, present] = rowOf(*operand, own);
    Value tile =
        code.add(code.mul(code.div(row, panel), operand->storedTiles),
                 code.add(operand->first, code.div(warp.thread, stageItems)));
    Value from =
        code.advance(operand->pointer, octet,
                     code.add(code.mul(tile, panel), code.rem(row, panel)));
    forEachPiece(*operand, [&](int64_t offset, int64_t tile, Value exists) {
      warp.copyAsync(to, offset, from, tile * panel * octetBytes,
                     code.both(present, exists));
    });
    lacks = absent.emplace_back(operand, code.negate(present)).second;
  }
  warp.commitCopies();
  // The last stage may have rows that nothing has written. An item that lacks
  // its `rows` lacks its `columns` too.
  code.unless(code.both(lacks, code.less(item, end)), {}, [&] {
    for (auto [operand, isAbsent] : absent)
      forEachPiece(*operand, [&](int64_t offset, int64_t, Value exists) {
        code.ifThen(code.both(isAbsent, exists), [&] {
          code.store(code.zero(octet),
                     code.advance(to, byte, code.i32(offset)));
        });
      });
    return SmallVector<Value>();
  });
}

void OuterSum::dropInfinities(Value slot) {
  Type half = code.builder.getI16Type(), byte = code.builder.getI8Type();
  Value exponent = code.constant(
      code.builder.getI16IntegerAttr(warp.half.isF16() ? 0x7c00 : 0x7f80));
  for (const Operand *operand : {&rows, &columns}) {
    if (!operand->isGuarded)
      continue;
    Value first =
        code.advance(ownPieces(slot), byte, code.i32(operand->offset));
    Value count = code.i32(operand->tiles * stageItems);
    code.forRange(
        warp.thread, count, code.i32(threads),
        [&](Value piece) {
          Value octet = code.advance(
              first, byte, code.mul(code.sub(piece, warp.thread), octetBytes));
          for (int64_t at = 0; at < 8; ++at) {
            Value element = code.advance(octet, half, code.i32(at));
            Value bits = code.load(half, element);
            Value isFinite = code.negate(code.equal(
                code.binary<arith::AndIOp>(bits, exponent), exponent));
            code.store(code.orZero(isFinite, bits), element);
          }
        },
        IrBuilder::rolled);
  }
}

/// Zeros past the range.
OuterSum::Units OuterSum::unitsOf(Value item) {
  Type f32 = code.builder.getF32Type();
  auto load = [&](const Operand &operand) {
    auto [row, present] = rowOf(operand, item);
    auto unit = code.create<LLVM::LoadOp>(
        f32, code.advance(operand.units, f32, code.orZero(present, row)));
    unit.setInvariant(true);
    return code.orZero(present, unit);
  };
  Value own = load(rows);
  return {code.mul(own, load(columns)), own};
}

OuterSum::Units OuterSum::findLargestUnits() {
  Type f32 = code.builder.getF32Type();
  auto larger = [&](Value a, Value b) {
    return code.create<LLVM::MaxNumOp>(a, b).getResult();
  };
  Units largest{code.variable(code.f32(0)), code.variable(code.f32(0))};
  constexpr int64_t together = 4;
  code.forRange(
      code.add(begin, warp.thread), end, code.i32(together * threads),
      [&](Value item) {
        for (int64_t each = 0; each < together; ++each)
          for (auto [most, unit] : llvm::zip_equal(
                   largest, unitsOf(code.add(item, each * threads))))
            code.store(larger(code.load(f32, most), unit), most);
      },
      IrBuilder::rolled);
  auto placeOf = [&](Value index, int64_t which) {
    return sharedAt(code.add(code.mul(index, 8), 4 * which));
  };
  for (auto [which, most] : llvm::enumerate(largest)) {
    most = code.load(f32, most);
    for (int64_t reach = 1; reach < warpSize; reach *= 2)
      most =
          larger(most, warp.shuffle(ShuffleKind::Xor, most, code.i32(reach)));
    code.store(most, placeOf(warp.index, which));
  }
  warp.synchronizeBlock();
  for (auto [which, most] : llvm::enumerate(largest))
    for (int64_t index = 0; index < schedule.getWarps(); ++index)
      most = larger(most, code.load(f32, placeOf(code.i32(index), which)));
  return largest;
}

Value OuterSum::sharesAt(Value stage, int64_t which, Value item) {
  Value row = code.add(code.mul(code.rem(stage, 2), 2), which);
  return sharedAt(code.add(
      code.mul(code.add(code.mul(row, longestStage), item), 2), sharesStart));
}

void OuterSum::storeShares(Value stage, Units own) {
  code.ifThen(code.less(warp.thread, stageItems), [&] {
    for (int64_t which : {0, 1}) {
      Value share =
          code.mul(own[which],
                   tile::createInverse(code.builder, code.loc, units[which]));
      code.store(code.unpack(warp.round(share, share), 0),
                 sharesAt(stage, which, warp.thread));
    }
  });
}

/// The sums are four for each tile of columns, and then four for the biases.
void OuterSum::accumulate(Value stage, Value slot, MutableArrayRef<Value> sums,
                          function_ref<void()> meanwhile) {
  if (!schedule.getWarpgroups())
    meanwhile();
  Type byte = code.builder.getI8Type(), pair = VectorType::get(2, warp.half);
  int64_t tileBytes = stageItems * octetBytes;
  Value start = sharedAt(code.add(code.mul(slot, stageBytes), stagesStart));
  auto at = [&](Value tile, Value item) {
    return code.advance(
        start, byte,
        code.add(code.mul(tile, tileBytes), code.mul(item, octetBytes)));
  };
  auto loadBlocks = [&](Value first, int64_t offset) {
    return warp.loadBlocks(code.advance(first, byte, code.i32(offset)),
                           /*transposed=*/true);
  };
  // A lane names one row of one of the four blocks that are loaded at once.
  Value high = code.div(warp.lane, 16);
  Value left =
      at(code.add(code.mul(warp.index, 2), code.rem(code.div(warp.lane, 8), 2)),
         code.add(code.rem(warp.lane, 8), code.mul(high, 8)));
  Value right = at(high, code.rem(warp.lane, 16));

  SmallVector<Value> operands;
  for (int64_t item = 0; item < stageItems; item += 16) {
    auto sharesOf = [&](int64_t which) -> std::array<Value, 2> {
      if (!rows.units) {
        Value ones = warp.round(code.f32(1), code.f32(1));
        return {ones, ones};
      }
      Value own = sharesAt(stage, which, code.mul(code.rem(warp.lane, 4), 2));
      auto load = [&](int64_t first) {
        return code.load(pair, code.advance(own, warp.half, code.i32(first)));
      };
      return {load(item), load(item + 8)};
    };
    SmallVector<Value, 4> own = loadBlocks(left, item * octetBytes);
    if (!op.getBiases().empty())
      warp.multiply(own, sharesOf(1), sums.take_back(4));
    if (rows.units)
      for (auto shares = sharesOf(0); auto [at, word] : llvm::enumerate(own))
        word = warp.times(word, shares[at / 2]);
    operands.append(own);
    for (int64_t tile = 0; !schedule.getWarpgroups() && tile < columns.tiles;
         tile += 2) {
      SmallVector<Value, 4> words = loadBlocks(
          right, columns.offset + tile * tileBytes + item * octetBytes);
      for (int64_t side : {0, 1})
        warp.multiply(own, ArrayRef(words).slice(2 * side, 2),
                      sums.slice(4 * (tile + side), 4));
    }
  }
  if (schedule.getWarpgroups())
    llvm::copy(
        warp.multiplyGroup(operands,
                           code.advance(start, byte, code.i32(columns.offset)),
                           columns.tiles, sums.drop_back(4),
                           {.transposed = true,
                            .alongInputs = 8 * octetBytes,
                            .alongOutputs = tileBytes},
                           meanwhile),
        sums.begin());
}

SmallVector<Value> OuterSum::sumRange(Value guards) {
  int64_t lead = schedule.getDepth() - 1;
  code.forRange(
      code.i32(0), code.i32(lead), code.i32(1),
      [&](Value slot) {
        request(code.add(begin, code.mul(slot, stageItems)), slot);
      },
      IrBuilder::rolled);
  Value own = code.rem(warp.thread, stageItems);
  if (rows.units)
    storeShares(code.i32(0), unitsOf(code.add(begin, own)));

  Value stages =
      code.div(code.add(code.sub(end, begin), stageItems - 1), stageItems);
  SmallVector<Value> sums(4 * columns.tiles + 4, code.f32(0));
  sums = code.repeat(stages, sums, [&](Value stage, SmallVector<Value> sums) {
    Value item = code.add(begin, code.mul(stage, stageItems));
    Value slot = code.rem(stage, schedule.getDepth());
    Units next;
    if (rows.units)
      next = unitsOf(code.add(code.add(item, own), stageItems));
    warp.awaitOwnCopies(lead - 1);
    if (guards)
      code.unless(guards, {}, [&] {
        dropInfinities(slot);
        return SmallVector<Value>();
      });
    warp.publish();
    // Past the barrier, this stage has arrived and every warp has done with the
    // last.
    warp.synchronizeBlock();
    accumulate(stage, slot, sums, [&] {
      request(code.add(item, lead * stageItems),
              code.rem(code.add(stage, lead), schedule.getDepth()));
    });
    if (rows.units)
      storeShares(code.add(stage, 1), next);
    return sums;
  });
  warp.awaitCopies(0);
  return sums;
}

void OuterSum::add(Value sink, Value offset, ArrayRef<Value> sums, Value unit) {
  SmallVector<Value, 2> terms;
  for (Value sum : sums)
    terms.push_back(code.mul(sum, unit));
  Value pointer = code.advance(sink, unit.getType(), offset);
  if (auto bands = FixedPointSums::at(
          code, op->getParentOfType<tile::KernelOp>(), pointer))
    return bands->add(terms);
  warp.reduce(pointer, terms);
}

void OuterSum::flush(ArrayRef<Value> sums) {
  RankedTensorType matrix = phase::contentsOf(op.getSink());
  int64_t breadth = matrix.getDimSize(1), length = breadth % 2 ? 1 : 2;
  Value left =
      code.add(code.mul(columns.first, 8), code.mul(code.rem(warp.lane, 4), 2));
  for (int64_t half : {0, 1}) {
    Value row =
        code.add(code.mul(code.add(rows.first, code.mul(warp.index, 2)), 8),
                 code.add(code.div(warp.lane, 4), 8 * half));
    code.ifThen(code.less(row, matrix.getDimSize(0)), [&] {
      Value own = code.advance(pointerOf(op.getSink()), units[0].getType(),
                               code.add(code.mul(row, breadth), left));
      for (int64_t tile = 0; tile < columns.tiles; ++tile)
        for (int64_t side = 0; side < 2; side += length) {
          int64_t across = 8 * tile + side;
          Value exists = breadth % (8 * columns.tiles)
                             ? code.less(code.add(left, across), breadth)
                             : code.boolean(true);
          code.ifThen(exists, [&] {
            add(own, code.i32(across),
                sums.slice(4 * tile + 2 * half + side, length), units[0]);
          });
        }
      for (Value bias : op.getBiases())
        code.ifThen(code.equal(left, code.i32(0)), [&] {
          add(pointerOf(bias), row, sums.take_back(4)[2 * half], units[1]);
        });
    });
  }
}

void OuterSum::emit() {
  int64_t down = llvm::divideCeil(rows.storedTiles, rows.tiles);
  int64_t rectangles = op.countRectangles();
  // Neighbouring blocks have the same items, and share their reads in the
  // cache.
  Value ranges = code.binary<arith::MaxUIOp>(code.div(warp.blocks, rectangles),
                                             code.i32(1));
  Value length =
      code.mul(code.add(code.binary<arith::DivUIOp>(
                            code.div(code.add(code.binary<arith::MaxUIOp>(
                                                  numItems, code.i32(1)),
                                              -1),
                                     stageItems),
                            ranges),
                        1),
               stageItems);
  auto sumRectangle = [&](Value each) {
    rows.first = code.mul(code.rem(each, down), rows.tiles);
    columns.first =
        code.mul(code.div(code.rem(each, rectangles), down), columns.tiles);
    begin = code.mul(code.div(each, rectangles), length);
    end = code.binary<arith::MinUIOp>(code.add(begin, length), numItems);
    code.ifThen(code.less(begin, end), [&] {
      units = rows.units ? findLargestUnits() : Units{code.f32(1), code.f32(1)};
      if (!rows.isGuarded && !columns.isGuarded)
        return flush(sumRange(nullptr));
      // Only sums that are not finite can have needed their guards, so those
      // alone are made again.
      Value attempt = code.variable(code.boolean(false));
      Block *again = code.newBlock();
      code.jump(again);
      code.resumeAt(again);
      Value guards = code.load(code.builder.getI1Type(), attempt);
      SmallVector<Value> sums = sumRange(guards);
      Value zero = code.f32(0);
      for (Value sum : sums)
        zero = code.fma(sum, code.f32(0), zero);
      Value failed =
          warp.anyInBlock(code.compare(arith::CmpFPredicate::UNO, zero, zero));
      code.store(code.boolean(true), attempt);
      code.exitUnless(code.binary<arith::OrIOp>(guards, code.negate(failed)),
                      again);
      flush(sums);
    });
  };
  code.forRange(warp.block, code.mul(ranges, rectangles), warp.blocks,
                sumRectangle);
}

void conversion::emitOuterSum(IrBuilder &code, Warp &warp, tile::OuterSumOp op,
                              Value numItems, Value shared,
                              function_ref<Value(Value)> pointerOf) {
  code.loc = op.getLoc();
  OuterSum(code, warp, op, numItems, shared, pointerOf).emit();
}
