// Adds up the rows of a warp's items before it adds them to one place.

#include "FragmentEmitter.h"

#include "../GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::Combine;

/// The eight lanes that hold the same columns halve their sums three times,
/// each keeping another half. So a lane ends with an eighth of them.
void FragmentEmitter::sumAcrossRows(SmallVectorImpl<Value> &sums) {
  for (int64_t reach : {16, 8, 4}) {
    Value isLow =
        code.equal(code.rem(code.div(warp.lane, reach), 2), code.i32(0));
    size_t half = sums.size() / 2;
    for (size_t at = 0; at < half; ++at) {
      Value given = code.select(isLow, sums[half + at], sums[at]);
      sums[at] =
          code.add(code.select(isLow, sums[at], sums[half + at]),
                   warp.shuffle(ShuffleKind::Xor, given, code.i32(reach)));
    }
    sums.truncate(half);
  }
}

Value FragmentEmitter::addToOneRow(tile::WriteOp op) {
  if (op.getCombine() != Combine::Add || !items.schedule.getMerge())
    return code.boolean(false);
  Address place = items.placeOf(op.getSink(), op.getIndices());
  Value start = warp.shuffle(ShuffleKind::Index, place.start, code.i32(0));
  Value agrees = code.both(code.both(items.mask, place.valid),
                           code.equal(place.start, start));
  return code.negate(warp.any(code.negate(agrees)));
}

// Each four lanes end with the sums of one tile.
void FragmentEmitter::addSumOfRows(tile::WriteOp op, const Address &place,
                                   int64_t first, ArrayRef<Fragment> tiles,
                                   int64_t length) {
  SmallVector<Value> sums(16, code.f32(0));
  for (auto [tile, elements] : llvm::enumerate(tiles))
    for (auto [at, term] : llvm::enumerate(elements)) {
      Value &sum = sums[2 * tile + at % 2];
      sum = at < 2 ? term : code.add(sum, term);
    }
  sumAcrossRows(sums);
  ChunkColumns columns = columnsOf(op.getColumn(), op.getValue().getType());
  Value tile = code.div(warp.lane, 4);
  for (int64_t side = 0; side < 2; side += length) {
    Value column =
        code.add(columns.column(code, warp, first, side), code.mul(tile, 8));
    code.ifThen(code.both(code.less(tile, std::ssize(tiles)),
                          code.less(column, rowSizeOf(op, op.getIndices()))),
                [&] {
                  items.writeAt(
                      addressOf(items.runAt(place, column, 1), place.start),
                      ArrayRef(sums).slice(side, length), Combine::Add);
                });
  }
}

void FragmentEmitter::sumColumns(tile::WriteOp op, const Address &place) {
  if (!IrBuilder::isTrue(place.valid))
    return;
  Type f32 = code.builder.getF32Type();
  ChunkColumns columns = columnsOf(op.getColumn(), op.getValue().getType());
  SmallVector<Value> sums(llvm::alignTo(2 * columns.tiles(), 8), code.f32(0));
  for (int64_t tile = 0; tile < columns.tiles(); ++tile)
    for (auto [at, term] : llvm::enumerate(tileOf(op.getValue(), tile))) {
      Value &sum = sums[2 * tile + at % 2];
      sum = code.select(rows.of(items.mask, at / 2),
                        at < 2 ? term : code.add(sum, term), sum);
    }
  sumAcrossRows(sums);

  int64_t count = sums.size(), trips = columns.last / columns.width + 1;
  Value totals = code.allocate(f32, trips * count);
  auto totalAt = [=, this](Value trip, int64_t at) {
    return code.advance(totals, f32, code.add(code.mul(trip, count), at));
  };
  items.beforeItems([&] {
    code.store(code.zero(VectorType::get(trips * count, f32)), totals, 4);
  });
  for (auto [at, sum] : llvm::enumerate(sums)) {
    Value total = totalAt(code.div(columns.base, columns.width), at);
    code.store(code.add(code.load(f32, total), sum), total);
  }

  Address fixed = place;
  fixed.start = code.i32(*IrBuilder::asInteger(place.start));
  fixed.first = code.i32(*IrBuilder::asInteger(place.first));
  int64_t size = rowSizeOf(op, op.getIndices()), width = columns.width;
  items.epilogue.emplace_back([=, this] {
    code.forRange(trips, [&](Value trip) {
      for (int64_t at = 0; at < count; ++at) {
        Value which = code.add(code.mul(code.div(warp.lane, 4), count), at);
        Value within = code.add(
            code.add(code.mul(code.div(which, 2), 8), code.rem(which, 2)),
            code.mul(code.rem(warp.lane, 4), 2));
        Value column = code.add(code.mul(trip, width), within);
        items.writeIf(
            items.runAt(fixed, column, 1), code.load(f32, totalAt(trip, at)),
            Combine::Add,
            code.both(code.less(within, width), code.less(column, size)));
      }
    });
  });
}
