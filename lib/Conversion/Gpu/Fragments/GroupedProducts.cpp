// Emits the products whose items pick their matrices, and their gradients.
//
// Operands and sums lie on the stack. Unless the loops are rolled, their
// indices are constants, and LLVM moves them to registers.

#include "GroupedProducts.h"

#include "../GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The loops over a larger matrix are rolled.
static constexpr int64_t mostUnrolledWeights = 4096;

/// The tiles of outputs that share a pass over the inputs.
static constexpr int64_t tilesInPass = 4;

GroupedProducts::GroupedProducts(GpuEmitter &items)
    : items(items), rows(items.rows), code(items.code), warp(items.warp) {
  warp.half = code.builder.getI16Type();
}

void GroupedProducts::loop(int64_t count, function_ref<void(Value)> body) {
  if (isRolled && count > 1)
    return code.forRange(code.i32(0), code.i32(count), code.i32(1), body,
                         IrBuilder::rolled);
  for (int64_t each = 0; each < count; ++each)
    body(code.i32(each));
}

Value GroupedProducts::isInside(Value first, Value within, int64_t reach,
                                int64_t size) {
  std::optional<int64_t> known = IrBuilder::asInteger(first);
  if (known && (*known + reach <= size || *known >= size))
    return code.boolean(*known < size);
  return code.less(code.add(within, first), size);
}

Value GroupedProducts::isAmong(Value item, Value ballot) {
  Value bits =
      code.binary<arith::ShRUIOp>(ballot, code.mul(item, items.lanesPerItem));
  return code.equal(code.rem(bits, 2), code.i32(1));
}

void GroupedProducts::split(Pieces &pieces, Value first, Value second) {
  Type i32 = code.builder.getI32Type();
  auto round = [&](Value a, Value b) {
    return code.fold<LLVM::BitcastOp>(i32, warp.round(a, b));
  };
  auto rest = [&](Value whole, Value bits) {
    return code.binary<arith::SubFOp>(
        whole, code.convert<arith::BitcastOp>(bits, whole.getType()));
  };
  Value high = round(first, second);
  Value lowFirst = rest(first, code.mul(high, 1 << 16));
  Value lowSecond =
      rest(second, code.binary<arith::AndIOp>(high, code.i32(-0x10000)));
  pieces.high.push_back(high);
  pieces.low.push_back(round(lowFirst, lowSecond));
}

void GroupedProducts::accumulate(const Pieces &a, const Pieces &b,
                                 MutableArrayRef<Value> sums) {
  auto pairs = [&](ArrayRef<Value> words) {
    return llvm::map_to_vector(words, [&](Value word) {
      return code.fold<LLVM::BitcastOp>(VectorType::get(2, warp.half), word);
    });
  };
  auto aHigh = pairs(a.high), bHigh = pairs(b.high);
  warp.multiply(pairs(a.low), bHigh, sums);
  warp.multiply(aHigh, pairs(b.low), sums);
  warp.multiply(aHigh, bHigh, sums);
}

void GroupedProducts::save(Value stack, int64_t tile, const Pieces &pieces) {
  for (int64_t row = 0; row < rows.count; ++row)
    for (int64_t piece : {0, 1}) {
      Value at = code.i32(2 * (tile * rows.count + row) + piece);
      code.store((piece ? pieces.low : pieces.high)[row],
                 code.advance(stack, at.getType(), at));
    }
}

void GroupedProducts::restore(Pieces &pieces, Value stack, Value tile,
                              int64_t row, Value kept) {
  for (int64_t piece : {0, 1}) {
    Value at = code.add(code.mul(tile, 2 * rows.count), 2 * row + piece);
    Value word = code.load(at.getType(), code.advance(stack, at.getType(), at));
    (piece ? pieces.low : pieces.high)
        .push_back(kept ? code.binary<arith::AndIOp>(word, kept) : word);
  }
}

/// An instruction takes tiles in pairs.
static int64_t pairedTilesOf(Value array) {
  return 2 * llvm::divideCeilSigned(tilesOf(array), 2);
}

Value GroupedProducts::saveByItem(Value array) {
  Value stack = code.allocate(code.builder.getI32Type(),
                              2 * rows.count * pairedTilesOf(array));
  for (int64_t tile = 0; tile < pairedTilesOf(array); ++tile) {
    Fragment fragment = tile < tilesOf(array)
                            ? items.fragments.paddedTileOf(array, tile)
                            : Fragment(2 * rows.count, code.f32(0));
    Pieces pieces;
    for (int64_t row = 0; row < rows.count; ++row)
      split(pieces, fragment[2 * row], fragment[2 * row + 1]);
    save(stack, tile, pieces);
  }
  return stack;
}

// Columns past the end only make sums that are never written.
Value GroupedProducts::saveByColumn(Value array) {
  Value stack = code.allocate(code.builder.getI32Type(),
                              2 * rows.count * pairedTilesOf(array));
  Pieces pieces;
  for (int64_t tile = 0; tile < pairedTilesOf(array); ++tile) {
    if (tile < tilesOf(array)) {
      rows.stage(items.fragments.tileOf(array, tile));
      pieces = {};
      for (int64_t row = 0; row < rows.count; ++row) {
        auto read = [&](int64_t side) {
          return code.load(code.builder.getF32Type(),
                           rows.stagingSlot(code.add(rows.columnOf(row), side),
                                            rows.itemOfRow(0)));
        };
        Value first = read(0);
        split(pieces, first, read(1));
      }
      warp.synchronize();
    }
    save(stack, tile, pieces);
  }
  return stack;
}

GroupedProducts::Pieces GroupedProducts::readWeights(phase::LinearOp op,
                                                     Value matrix, Value tile,
                                                     Value step) {
  Type f32 = code.builder.getF32Type();
  int64_t inputs = phase::sizeOf(op.getInput().getType()),
          outputs = phase::sizeOf(op.getType());
  auto offsetOf = [&](Value output, Value input) {
    return op.getTransposed() ? code.add(code.mul(input, outputs), output)
                              : code.add(code.mul(output, inputs), input);
  };
  // The lane's part of an address is apart, so that the rest can be a constant.
  Value own =
      code.advance(matrix, f32, offsetOf(rows.itemOfRow(0), rows.columnOf(0)));
  Value output = code.mul(tile, 8);
  Value hasOutput = isInside(output, rows.itemOfRow(0), 8, outputs);
  int64_t length = op.getTransposed() || inputs % 2 ? 1 : 2;
  Type type = length == 1 ? f32 : VectorType::get(length, f32);

  Pieces pieces;
  for (int64_t first : {0, 8}) {
    SmallVector<Value, 2> pair;
    for (int64_t side = 0; side < 2; side += length) {
      Value input = code.add(code.mul(step, 16), first + side);
      Value wanted =
          code.both(hasOutput, isInside(input, rows.columnOf(0), 7, inputs));
      Value pointer = code.advance(own, f32, offsetOf(output, input));
      if (!IrBuilder::isTrue(wanted))
        pointer = code.create<LLVM::SelectOp>(wanted, pointer, matrix);
      Value loaded = code.load(type, pointer);
      for (int64_t at = 0; at < length; ++at)
        pair.push_back(code.orZero(
            wanted, length == 1 ? loaded : code.unpack(loaded, at)));
    }
    split(pieces, pair[0], pair[1]);
  }
  return pieces;
}

Value GroupedProducts::multiply(phase::LinearOp op) {
  Type f32 = code.builder.getF32Type();
  Value input = op.getInput();
  int64_t outputs = phase::sizeOf(op.getType()), length = 2 * rows.count;
  int64_t tiles = llvm::divideCeilSigned(outputs, 8);
  int64_t passes = llvm::divideCeilSigned(tiles, tilesInPass);
  int64_t together = llvm::divideCeilSigned(tiles, passes);
  isRolled = outputs * phase::sizeOf(input.getType()) > mostUnrolledWeights;

  Value operands = saveByItem(input);
  Value results = code.allocate(f32, passes * together * length);
  auto resultAt = [&](Value tile, int64_t at) {
    return code.advance(results, f32, code.add(code.mul(tile, length), at));
  };
  loop(passes * together, [&](Value tile) {
    for (int64_t at = 0; at < length; ++at)
      code.store(code.f32(0), resultAt(tile, at));
  });

  auto addStep = [&](Value matrix, Value firstTile, Value step,
                     MutableArrayRef<Value> sums) {
    SmallVector<Pieces, 2> left(rows.count / 2);
    for (auto [half, pieces] : llvm::enumerate(left))
      for (int64_t at = 0; at < 4; ++at)
        restore(pieces, operands, code.add(code.mul(step, 2), at / 2),
                2 * half + at % 2);
    for (int64_t each = 0; each < together; ++each) {
      Pieces right = readWeights(op, matrix, code.add(firstTile, each), step);
      for (auto [half, pieces] : llvm::enumerate(left))
        accumulate(pieces, right, sums.slice(each * length + 4 * half, 4));
    }
  };
  items.forEachMatrix(op, [&](Value matrix, Value isMember) {
    Value members = warp.ballot(isMember);
    loop(passes, [&](Value pass) {
      Value firstTile = code.mul(pass, together);
      SmallVector<Value> slots;
      for (int64_t at = 0; at < together * length; ++at)
        slots.push_back(code.variable(code.f32(0)));
      loop(pairedTilesOf(input) / 2, [&](Value step) {
        auto sums = llvm::map_to_vector(
            slots, [&](Value slot) { return code.load(f32, slot); });
        addStep(matrix, firstTile, step, sums);
        for (auto [sum, slot] : llvm::zip_equal(sums, slots))
          code.store(sum, slot);
      });
      for (auto [at, slot] : llvm::enumerate(slots)) {
        Value isOwn = isAmong(rows.itemOfRow(at % length / 2), members);
        Value result = resultAt(firstTile, at), before = code.load(f32, result);
        code.store(code.select(isOwn, code.load(f32, slot), before), result);
      }
    });
  });

  return results;
}

Fragment GroupedProducts::loadTile(Value results, int64_t tile) {
  Type f32 = code.builder.getF32Type();
  Fragment sums;
  for (int64_t at = 0; at < 2 * rows.count; ++at)
    sums.push_back(code.load(
        f32, code.advance(results, f32, code.i32(2 * rows.count * tile + at))));
  return sums;
}

void GroupedProducts::addSums(phase::OuterAddOp op, Value matrix, Value block,
                              Value tile, ArrayRef<Value> sums) {
  Type f32 = code.builder.getF32Type();
  int64_t height = phase::sizeOf(op.getRows().getType()),
          columns = phase::sizeOf(op.getColumns().getType());
  auto advance = [&](Value pointer, Value row, Value column) {
    return code.advance(pointer, f32, code.add(code.mul(row, columns), column));
  };
  Value own = advance(matrix, rows.itemOfRow(0), rows.columnOf(0));
  int64_t length = columns % 2 ? 1 : 2;
  for (int64_t at = 0; at < 4; at += length) {
    Value row = code.add(code.mul(block, 16), at / 2 * 8);
    Value column = code.add(code.mul(tile, 8), at % 2);
    Value hasRow = isInside(row, rows.itemOfRow(0), 8, height);
    Value wanted =
        code.both(hasRow, isInside(column, rows.columnOf(0), 7, columns));
    code.ifThen(wanted, [&] {
      items.writeAt(advance(own, row, column), sums.slice(at, length),
                    phase::Combine::Add);
    });
  }
}

// The sum runs over the items, so both operands are transposed.
void GroupedProducts::add(phase::OuterAddOp op) {
  isRolled = phase::sizeOf(op.getRows().getType()) *
                 phase::sizeOf(op.getColumns().getType()) >
             mostUnrolledWeights;
  Value left = saveByColumn(op.getRows());
  Value right = saveByColumn(op.getColumns());

  items.forEachMatrix(op, [&](Value matrix, Value isMember) {
    // Other items are cleared on both sides, since they may hold a NaN.
    Value members = warp.ballot(isMember);
    SmallVector<Value, 4> kept;
    for (int64_t row = 0; row < rows.count; ++row) {
      Value item = rows.columnOf(row);
      Value low = code.orZero(isAmong(item, members), code.i32(0xffff));
      kept.push_back(
          code.add(low, code.orZero(isAmong(code.add(item, 1), members),
                                    code.i32(-0x10000))));
    }
    loop(pairedTilesOf(op.getRows()) / 2, [&](Value block) {
      SmallVector<Pieces, 2> halves(rows.count / 2);
      for (int64_t row = 0; row < rows.count; ++row)
        for (int64_t side : {0, 1})
          restore(halves[row / 2], left, code.add(code.mul(block, 2), side),
                  row, kept[row]);
      loop(tilesOf(op.getColumns()), [&](Value tile) {
        SmallVector<Value, 4> sums(4, code.f32(0));
        for (auto [half, a] : llvm::enumerate(halves)) {
          Pieces b;
          for (size_t row : {2 * half, 2 * half + 1})
            restore(b, right, tile, row, kept[row]);
          accumulate(a, b, sums);
        }
        addSums(op, matrix, block, tile, sums);
      });
    });
  });
}
