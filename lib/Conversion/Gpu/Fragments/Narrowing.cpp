// Rounds arrays in fragments to `f16`, in units of their own.

#include "Narrowing.h"

#include "../Units.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The tiles that are in registers as `f32` at once. A few more join the last.
static constexpr int64_t tilesAtOnce = 8, mostTilesAtOnce = 10;

/// From this size on, it pays to branch round a multiplication by 1.
static constexpr int64_t shortestSkipped = 128;

/// Over the four lanes that hold two rows.
Value Narrowing::largestInRows(Value pair) {
  for (int64_t reach : {1, 2})
    pair = warp.larger(pair,
                       warp.shuffle(ShuffleKind::Xor, pair, code.i32(reach)));
  return pair;
}

static Value sideOf(IrBuilder &code, Value word, int64_t side) {
  // A ReLU may leave the sign of a zero.
  return code.rem(code.div(word, side ? 1 << 16 : 1), 1 << 15);
}

Narrowing::Narrowed Narrowing::narrowFloats(Value array, int64_t first,
                                            int64_t end) {
  SmallVector<Fragment> tiles;
  Fragment peaks(numRows);
  for (int64_t tile = first; tile < end; ++tile) {
    tiles.push_back(fragments.paddedTileOf(array, tile));
    for (auto [at, value] : llvm::enumerate(tiles.back()))
      peaks[at / 2] = largerSize(code, peaks[at / 2], value);
  }
  Narrowed result;
  Fragment scales;
  for (int64_t row = 0; row < numRows; row += 2) {
    // One bit lower, the leading half of a float is no NaN as `f16`.
    auto bitsOf = [&](Value peak) {
      return code.convert<arith::BitcastOp>(peak, code.builder.getI32Type());
    };
    Value both = largestInRows(code.binary<arith::OrIOp>(
        code.div(bitsOf(peaks[row]), 1 << 17),
        code.mul(code.div(bitsOf(peaks[row + 1]), 1 << 17), 1 << 16)));
    for (int64_t side : {0, 1}) {
      auto [scale, unit] = scaleFor(code, sideOf(code, both, side), 6, 127);
      scales.push_back(scale);
      result.units.push_back(unit);
    }
  }
  for (const Fragment &tile : tiles) {
    Fragment &halves = result.halves.emplace_back();
    for (auto [row, scale] : llvm::enumerate(scales)) {
      Value low = code.mul(tile[2 * row], scale);
      halves.push_back(warp.round(low, code.mul(tile[2 * row + 1], scale)));
    }
  }
  return result;
}

/// Each part of a wide array is rounded in a unit of its own, and then brought
/// to the largest.
Narrowing::Narrowed Narrowing::narrowFloats(Value array) {
  SmallVector<Narrowed, 0> parts;
  int64_t tiles = tilesOf(array);
  for (int64_t first = 0; first < tiles; first += parts.back().halves.size())
    parts.push_back(narrowFloats(
        array, first,
        tiles - first > mostTilesAtOnce ? first + tilesAtOnce : tiles));
  if (parts.size() == 1)
    return parts[0];

  Narrowed whole{.units = parts[0].units};
  for (const Narrowed &part : llvm::drop_begin(parts))
    for (auto [unit, own] : llvm::zip_equal(whole.units, part.units))
      unit = code.binary<arith::MaxNumFOp>(unit, own);
  for (Narrowed &part : parts) {
    for (auto [row, unit] : llvm::enumerate(whole.units)) {
      Value ratio = code.mul(part.units[row],
                             tile::createInverse(code.builder, code.loc, unit));
      Value factor = warp.round(ratio, ratio);
      for (Fragment &tile : part.halves)
        tile[row] = warp.times(tile[row], factor);
    }
    whole.halves.append(part.halves);
  }
  return whole;
}

Narrowing::Narrowed Narrowing::narrowHalves(Value array, bool isRectified) {
  Narrowed result;
  Fragment peaks(numRows);
  Type i32 = code.builder.getI32Type();
  for (int64_t tile = 0; tile < tilesOf(array); ++tile) {
    result.halves.push_back(fragments.pairsOf(array, tile));
    for (auto [peak, pair] : llvm::zip_equal(peaks, result.halves.back())) {
      Value sizes = code.create<LLVM::BitcastOp>(i32, pair);
      if (!isRectified)
        sizes = code.binary<arith::AndIOp>(sizes, code.i32(0x7fff7fff));
      peak = peak ? warp.larger(peak, sizes) : sizes;
    }
  }
  for (int64_t row = 0; row < numRows; row += 2) {
    auto column = [&](int64_t selector) {
      return warp.permute(peaks[row], peaks[row + 1], selector);
    };
    Value even = column(0x5410);
    Value both = largestInRows(warp.larger(even, column(0x7632)));
    for (int64_t side : {0, 1}) {
      auto [scale, unit] = scaleFor(code, sideOf(code, both, side), 10, 15);
      result.units.push_back(unit);
      Value factor = warp.round(scale, scale);
      for (Fragment &tile : result.halves)
        tile[row + side] = warp.times(tile[row + side], factor);
    }
  }
  return result;
}

Narrowing::Narrowed Narrowing::narrow(tile::NarrowOp op) {
  Value input = op.getInput();
  Narrowed narrowed =
      op.getFits() ? narrowHalves(input, static_cast<bool>(inputOfRelu(input)))
                   : narrowFloats(input);
  if (op.getGiven())
    for (auto [unit, given] :
         llvm::zip_equal(narrowed.units, fragments.rowsOf(op.getGiven(), op)))
      unit = code.mul(unit, given);
  return narrowed;
}

Fragment Narrowing::testForZeros(Value array) {
  Fragment bits(numRows, code.i32(0));
  for (int64_t tile = 0; tile < tilesOf(array); ++tile) {
    Fragment halves = fragments.pairsOf(array, tile);
    for (auto [word, pair] : llvm::zip_equal(bits, halves))
      word = code.binary<arith::OrIOp>(
          word, code.create<LLVM::BitcastOp>(word.getType(), pair));
  }
  Value quad = code.binary<arith::ShLIOp>(code.i32(15),
                                          code.mul(code.div(warp.lane, 4), 4));
  auto hasAny = [&](Value word, Value wanted) {
    return code.less(code.i32(0), code.binary<arith::AndIOp>(word, wanted));
  };
  for (Value &word : bits) {
    Value isLive =
        hasAny(warp.ballot(hasAny(word, code.i32(0x7fff7fff))), quad);
    word = code.orZero(isLive, code.f32(1));
  }
  return bits;
}

SmallVector<Fragment> Narrowing::shrink(tile::ShrinkOp op) {
  Fragment ratios = fragments.rowsOf(op.getRatio(), op);
  SmallVector<Value> pairs;
  for (int64_t tile = 0; tile < tilesOf(op); ++tile)
    pairs.append(fragments.pairsOf(op.getInput(), tile));
  auto multiply = [&] {
    Fragment factors;
    for (Value ratio : ratios)
      factors.push_back(warp.round(ratio, ratio));
    SmallVector<Value> products;
    for (auto [at, pair] : llvm::enumerate(pairs))
      products.push_back(warp.times(pair, factors[at % numRows]));
    return products;
  };
  if (phase::sizeOf(op.getType()) < shortestSkipped) {
    pairs = multiply();
  } else {
    Value differs = code.boolean(false);
    for (Value ratio : ratios)
      differs = code.binary<arith::OrIOp>(
          differs, code.compare(arith::CmpFPredicate::ONE, ratio, code.f32(1)));
    pairs = code.unless(warp.any(differs), pairs, multiply);
  }
  SmallVector<Fragment> halves;
  for (size_t first = 0; first < pairs.size(); first += numRows)
    halves.emplace_back(ArrayRef(pairs).slice(first, numRows));
  return halves;
}
