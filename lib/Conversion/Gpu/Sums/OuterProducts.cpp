// Weight gradients on tensor cores.
//
// The sum runs over items, so a block's warps put their two vectors in shared
// memory, and each then takes a part of the matrix for all of the block's
// items. While registers last, that part stays in them until the block has run
// its last item; a larger matrix is added to global memory each time.

#include "BlockSumEmitter.h"

#include "../FixedPointSums.h"
#include "../GpuEmitter.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Tile/Segments.h"

#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A warp's rectangle of the matrix, in blocks of 16 by 16, and its sums.
struct BlockSumEmitter::Tiles {
  Value firstRow, firstColumn;
  int64_t rows = 1, columns = 1;
  /// Eight for each block, on the stack until LLVM promotes them.
  Value sums;
  std::optional<Shares> shares;
};

void BlockSumEmitter::accumulate(const OperandTile &rows,
                                 const OperandTile &columns, const Tiles &tiles,
                                 Value firstItem, int64_t items) {
  Type f32 = code.builder.getF32Type();
  // A lane names one row of one of the four matrices that are loaded at once.
  // For operand A they go down first, and for B across the items first.
  Value within = code.rem(warp.lane, 8);
  Value odd = code.rem(code.div(warp.lane, 8), 2),
        high = code.div(warp.lane, 16);
  auto loadBlocks = [&](const OperandTile &operand, Value first, int64_t count,
                        int64_t item, Value itemHalf, Value columnHalf) {
    SmallVector<SmallVector<Value, 4>> blocks;
    if (!operand.blocks) {
      Value one = emitter.toStorage(code.f32(1), warp.half);
      blocks.emplace_back(4, code.pack({one, one}));
      return blocks;
    }
    Value row = code.add(code.add(firstItem, within), code.mul(itemHalf, 8));
    for (int64_t each = 0; each < count; ++each) {
      // A block past the edge is computed from the last one, and never written.
      Value block = code.binary<arith::MinUIOp>(code.add(first, each),
                                                code.i32(operand.blocks - 1));
      blocks.push_back(warp.loadBlocks(
          code.advance(rowInOperand(operand, block, columnHalf, row),
                       code.builder.getI8Type(), code.i32(16 * item)),
          /*transposed=*/true));
    }
    return blocks;
  };

  SmallVector<Value> sums;
  for (int64_t at = 0; at < 8 * tiles.rows * tiles.columns; ++at)
    sums.push_back(code.load(f32, code.advance(tiles.sums, f32, code.i32(at))));
  for (int64_t item = 0; item < items; item += 16) {
    auto left = loadBlocks(rows, tiles.firstRow, tiles.rows, item, high, odd);
    auto right =
        loadBlocks(columns, tiles.firstColumn, tiles.columns, item, odd, high);
    if (tiles.shares) {
      auto [low, high] = sharesOf(*tiles.shares, firstItem, item);
      bool isRight = !tiles.shares->fitsRows ||
                     (tiles.shares->fitsColumns && right.size() < left.size());
      if (!columns.blocks)
        right = {{low, high}};
      else
        for (MutableArrayRef<Value> block : isRight ? right : left)
          for (auto [at, pair] : llvm::enumerate(block))
            pair = warp.times(pair, (isRight ? at % 2 : at / 2) ? high : low);
    }
    MutableArrayRef<Value> next = sums;
    for (ArrayRef<Value> a : left)
      for (ArrayRef<Value> b : right) {
        warp.multiply(a, b.take_front(2), next.take_front(4));
        if (columns.blocks)
          warp.multiply(a, b.take_back(2), next.slice(4, 4));
        next = next.drop_front(8);
      }
  }
  for (auto [at, sum] : llvm::enumerate(sums))
    code.store(sum, code.advance(tiles.sums, f32, code.i32(at)));
}

void BlockSumEmitter::flush(Value target, int64_t rows, int64_t columns,
                            const Tiles &tiles) {
  Type f32 = code.builder.getF32Type();
  int64_t length = columns % 2 ? 1 : 2;
  Value top = code.add(code.mul(tiles.firstRow, 16), emitter.rows.itemOfRow(0));
  Value left =
      code.add(code.mul(tiles.firstColumn, 16), emitter.rows.columnOf(0));
  Value unit = tiles.shares ? unitOfSum(*tiles.shares) : code.f32(1);
  for (int64_t at = 0; at < 8 * tiles.rows * tiles.columns; at += length) {
    int64_t block = at / 8;
    int64_t across = block % tiles.columns * 16 + at / 4 % 2 * 8 + at % 2;
    if (across >= columns)
      continue;
    Value row = code.add(top, block / tiles.columns * 16 + at / 2 % 2 * 8);
    Value column = code.add(left, across);
    code.ifThen(
        code.both(code.less(row, rows), code.less(column, columns)), [&] {
          SmallVector<Value, 2> values;
          for (int64_t each = at; each < at + length; ++each)
            values.push_back(code.mul(
                code.load(f32, code.advance(tiles.sums, f32, code.i32(each))),
                unit));
          Value pointer = code.advance(
              target, f32, code.add(code.mul(row, columns), column));
          if (std::optional<FixedPointSums> bands =
                  FixedPointSums::at(code, kernel, pointer))
            return bands->add(values);
          warp.reduce(pointer, values);
        });
  }
}

namespace {
/// Warps as a grid over the matrix's blocks. Where there are more warps than
/// blocks, they divide the items too.
struct WarpGrid {
  int64_t down = 1, across = 1, deep = 1;
  int64_t rows = 0, columns = 0;
};
} // namespace

static WarpGrid arrangeWarps(int64_t warps, int64_t rows, int64_t columns) {
  WarpGrid best{1, 1, warps, rows, columns};
  auto cost = [](const WarpGrid &grid) {
    return std::tuple(grid.rows * grid.columns, -grid.deep,
                      grid.rows + grid.columns);
  };
  for (int64_t down = 1; down <= warps; ++down)
    for (int64_t across = 1; down * across <= warps; ++across) {
      WarpGrid grid{down, across, warps / (down * across),
                    llvm::divideCeilSigned(rows, down),
                    llvm::divideCeilSigned(columns, across)};
      if (warps % (down * across) == 0 && cost(grid) < cost(best))
        best = grid;
    }
  return best;
}

int64_t BlockSumEmitter::countSlices() {
  // Anything else that the launch did would be done once for each slice.
  int64_t weights = 0, rows = 0;
  for (Operation &op : *kernel.getBody()) {
    if (isMemoryEffectFree(&op) && !op.getNumRegions() && !isa<tile::MmaOp>(op))
      continue;
    if (!sumsOverBlock(&op))
      return 1;
    BlockSum sum = BlockSum::of(&op);
    if (!withoutWidening(sum.rows).getDefiningOp<tile::ReadOp>())
      return 1;
    rows = std::gcd(rows, phase::sizeOf(sum.rows.getType()));
    if (sum.columns)
      weights += phase::sizeOf(sum.rows.getType()) *
                 llvm::alignTo(phase::sizeOf(sum.columns.getType()), 16);
  }
  int64_t count = 1, room = schedule.getResident() *
                            emitter.machine.subgroupWidth * schedule.getWarps();
  while (weights > room * count && rows % (32 * count) == 0)
    count *= 2;
  return count;
}

void BlockSumEmitter::sumOverBlock(Value sink, int64_t offset,
                                   const OperandTile &left,
                                   const OperandTile &right, int64_t height,
                                   int64_t breadth,
                                   std::optional<Shares> shares) {
  Type f32 = code.builder.getF32Type();
  int64_t warps = schedule.getWarps(), items = width * warps;
  int64_t rightBlocks = std::max<int64_t>(right.blocks, 1);
  auto clear = [=, this](Tiles &tiles) {
    int64_t count = 8 * tiles.rows * tiles.columns;
    if (!tiles.sums)
      tiles.sums = code.allocate(f32, count);
    for (int64_t at = 0; at < count; ++at)
      code.store(code.f32(0), code.advance(tiles.sums, f32, code.i32(at)));
  };
  auto write = [=, this](const Tiles &tiles) {
    Value first = slices == 1 ? code.i32(0) : code.mul(slice, height * breadth);
    Value target =
        code.advance(emitter.pointerOf(sink), f32, code.add(first, offset));
    code.ifThen(sink.getDefiningOp()->hasAttr(phase::ofGroup)
                    ? emitter.isInGroup
                    : code.boolean(true),
                [&] { flush(target, height, breadth, tiles); });
  };

  WarpGrid grid = arrangeWarps(warps, left.blocks, rightBlocks);
  int64_t registers = (right.blocks ? 8 : 4) * grid.rows * grid.columns;
  if (registers <= residentLeft) {
    residentLeft -= registers;
    Tiles tiles{.rows = grid.rows, .columns = grid.columns, .shares = shares};
    emitter.beforeItems([&] {
      tiles.firstRow = code.mul(code.rem(warp.index, grid.down), grid.rows);
      tiles.firstColumn = code.mul(
          code.rem(code.div(warp.index, grid.down), grid.across), grid.columns);
      clear(tiles);
    });
    if (shares)
      code.unless(shares->grew, {}, [&] {
        for (int64_t at = 0; at < 8 * tiles.rows * tiles.columns; ++at) {
          Value sum = code.advance(tiles.sums, f32, code.i32(at));
          code.store(code.mul(code.load(f32, sum), shares->shrinkage), sum);
        }
        return SmallVector<Value>();
      });
    int64_t part = items / grid.deep;
    accumulate(left, right, tiles,
               code.mul(code.div(warp.index, grid.down * grid.across), part),
               part);
    emitter.epilogue.push_back([=] { write(tiles); });
    return;
  }

  Tiles tiles{.rows = std::min<int64_t>(2, left.blocks),
              .columns = std::min<int64_t>(2, rightBlocks),
              .shares = shares};
  int64_t down = llvm::divideCeil(left.blocks, tiles.rows);
  int64_t across = llvm::divideCeil(rightBlocks, tiles.columns);
  code.forRange(
      warp.index, code.i32(down * across), code.i32(warps), [&](Value each) {
        tiles.firstRow = code.mul(code.div(each, across), tiles.rows);
        tiles.firstColumn = code.mul(code.rem(each, across), tiles.columns);
        clear(tiles);
        accumulate(left, right, tiles, code.i32(0), items);
        write(tiles);
      });
}

BlockSumEmitter::BlockSumEmitter(GpuEmitter &emitter)
    : emitter(emitter), code(emitter.code), warp(emitter.warp),
      kernel(emitter.kernel), schedule(emitter.schedule), width(emitter.width),
      residentLeft(schedule.getResident()) {
  kernel.walk([&](tile::BlockSumOp) { hasSums = true; });
  if (hasSums && !kernel->hasAttr(tile::segmentsName))
    slices = countSlices();
}

void BlockSumEmitter::emit(tile::BlockSumOp op) {
  BlockSum sum = BlockSum::of(op);
  SmallVector<Shares> shares;
  if (sum.rowUnit && sum.columns)
    shares.push_back(weigh(op, {sum.rowUnit, sum.columnUnit}, 0));
  if (sum.rowUnit && (!sum.columns || !op.getBiases().empty()))
    shares.push_back(weigh(op, sum.rowUnit, std::ssize(shares)));
  auto sharesAt = [&](size_t place) {
    return shares.empty() ? std::nullopt : std::optional(shares[place]);
  };

  auto [left, right] = shareOperands(op, shares);
  int64_t height = phase::sizeOf(sum.rows.getType()) / slices;
  sumOverBlock(op.getSink(), op.getOffset(), left, right, height,
               sum.columns ? phase::sizeOf(sum.columns.getType()) : 1,
               sharesAt(0));
  for (Value bias : op.getBiases())
    sumOverBlock(bias, 0, left, {}, height, 1, sharesAt(1));
}
