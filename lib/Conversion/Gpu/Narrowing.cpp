// Rounds arrays to `f16` in units of their own, and multiplies by units.
//
// Fragments are rounded as they are, some tiles at a time, and the results are
// tested. Only if a row has overflowed, or is too small, does the warp round
// those tiles again, with that row scaled.

#include "GpuEmitter.h"

#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using Origin = Array::Origin;

/// The tiles that are tested together. That is fixed, so that launches with
/// different schedules round alike. A few more join the last.
static constexpr int64_t tilesPerTest = 8, mostTilesPerTest = 10;

/// So few elements are sooner measured than tested.
static constexpr int64_t longestMeasured = 16;

/// A row whose largest element is below this is scaled. A tight one is tested
/// sooner, so that an `f16` can hold the factor that finishes it.
static double smallestPeak(bool isTight) { return isTight ? 0x1p-5 : 0x1p-11; }

/// What rounds to infinity, and the exponent of a tight row's largest element.
static constexpr double firstOverflow = 65520;
static constexpr int64_t tightExponent = 10;

static Value isOutOfRange(Code &code, Value peak, bool isTight) {
  return code.binary<arith::OrIOp>(
      code.compare(arith::CmpFPredicate::OLT, peak,
                   code.f32(smallestPeak(isTight))),
      code.compare(arith::CmpFPredicate::UGE, peak, code.f32(firstOverflow)));
}

/// What a row with this largest element is multiplied by, and its unit then. A
/// large row is brought only just into range, which spares its small elements.
static std::pair<Value, Value> scaleFor(Code &code, Value peak, Value isChosen,
                                        bool isTight) {
  Value bits = code.convert<arith::BitcastOp>(peak, code.builder.getI32Type());
  Value exponent =
      code.binary<arith::MaxUIOp>(code.div(bits, 1 << 23), code.i32(16));
  Value wanted = code.i32(127 + tightExponent);
  if (!isTight)
    wanted = code.select(code.less(exponent, 127), code.i32(127),
                         code.i32(127 + 14));
  Value shift = code.orZero(isChosen, code.sub(wanted, exponent));
  Value scale = code.convert<arith::BitcastOp>(
      code.mul(code.add(shift, 127), 1 << 23), peak.getType());
  return {scale,
          code.orZero(
              code.negate(code.both(isChosen, code.equal(bits, code.i32(0)))),
              tile::createInverse(code.builder, code.loc, scale))};
}

Held GpuEmitter::scaled(const Held &array, const Held &unit) {
  auto result = std::make_shared<Array>(array->size, nullptr);
  result->origin = array->origin;
  // An array in memory may be copied into a region, and then shares nothing
  // with what is outside. So it reads afresh.
  std::function<Held()> source = [=] { return array; },
                        factor = [=] { return unit; };
  if (array->window) {
    Value own = unit->at(0);
    auto window = array->window;
    factor = [=] { return Array::of(own); };
    source = [=, this, size = array->size] {
      return window(code.i32(0), 0, size, code.boolean(true));
    };
    result->window = [=, this](Value first, int64_t alignment, int64_t size,
                               Value valid) {
      return scaled(window(first, alignment, size, valid), Array::of(own));
    };
  }
  result->compute = [=, this, isFresh = bool(array->window)](Array &self,
                                                             int64_t at) {
    Held from = source();
    Value own = factor()->at(0);
    int64_t first = isFresh ? at - at % 8 : at;
    int64_t end = isFresh ? std::min(first + 8, self.size) : at + 1;
    for (int64_t each = first; each < end; ++each)
      self.known[each] = code.mul(from->at(each), own);
    return self.known[at];
  };
  if (result->origin != Origin::Lanes)
    result->fragment = [=, this](int64_t tile) {
      Fragment units = fragmentOf(*factor(), 0);
      Fragment fragment = fragmentOf(*source(), tile);
      for (auto [value, own] : llvm::zip_equal(fragment, units))
        value = code.mul(value, own);
      return fragment;
    };
  return result;
}

Held GpuEmitter::rowwise(ArrayRef<Value> values) {
  Fragment rows(values);
  auto result = std::make_shared<Array>(1, [=, this](Array &, int64_t) {
    // The four lanes that hold the same rows each offer another.
    Value offered = rows[0];
    for (int64_t row = 1; row < numRows; ++row)
      offered = code.select(code.equal(code.rem(warp.lane, 4), code.i32(row)),
                            rows[row], offered);
    Value own = code.div(warp.lane, lanesPerItem);
    return warp.shuffle(
        NVVM::ShflKind::idx, offered,
        code.add(code.mul(code.rem(own, 8), 4), code.div(own, 8)));
  });
  result->origin = Origin::Product;
  result->isRowwise = true;
  for (Value value : rows)
    result->fragments[0].append(2, value);
  return result;
}

static Value larger(Code &code, Value a, Value b) {
  if (!a)
    return b;
  if (isa<FloatType>(getElementTypeOrSelf(a)))
    return code.create<LLVM::MaxNumOp>(a, b);
  return code.create<LLVM::UMaxOp>(a, b);
}

/// From a pair for each of this lane's rows, one number for each whole row.
Fragment GpuEmitter::largestOfRows(Fragment pairs) {
  Fragment largest;
  for (int64_t row = 0; row < numRows; row += 2) {
    auto side = [&](int32_t at) -> Value {
      return code.create<LLVM::ShuffleVectorOp>(pairs[row], pairs[row + 1],
                                                ArrayRef<int32_t>{at, at + 2});
    };
    Value both = side(0);
    both = larger(code, both, side(1));
    for (int64_t reach : {1, 2}) {
      Value other = warp.shuffle(
          NVVM::ShflKind::bfly,
          code.create<LLVM::BitcastOp>(code.builder.getI32Type(), both),
          code.i32(reach));
      both = larger(code, both,
                    code.create<LLVM::BitcastOp>(both.getType(), other));
    }
    for (int64_t at : {0, 1})
      largest.push_back(
          fromStorage(code.unpack(both, at), code.builder.getF32Type()));
  }
  return largest;
}

/// Rounds the tiles with the chosen rows scaled. Their sizes are found in
/// `bf16`, which has the range, and to which the masks apply.
void GpuEmitter::rescale(ArrayRef<Rounding> tiles, ArrayRef<Value> chosen,
                         bool isTight, Narrowed &result) {
  Fragment sizes(numRows);
  Type i32 = code.builder.getI32Type();
  for (const Rounding &tile : tiles)
    for (auto [row, size] : llvm::enumerate(sizes)) {
      Value pair =
          masked(tile, row,
                 warp.roundToBrain(tile.floats[2 * row],
                                   tile.floats[2 * row + 1], tile.rectifies));
      if (!tile.rectifies)
        pair = code.create<LLVM::BitcastOp>(
            pair.getType(),
            code.binary<arith::AndIOp>(code.create<LLVM::BitcastOp>(i32, pair),
                                       code.i32(0x7fff7fff)));
      size = larger(code, size, pair);
    }
  sizes = largestOfRows(sizes);

  Fragment scales;
  for (int64_t row = 0; row < numRows; ++row) {
    auto [scale, unit] = scaleFor(code, sizes[row], chosen[row], isTight);
    scales.push_back(scale);
    result.units[row] = unit;
    result.peaks[row] = code.select(chosen[row], code.mul(sizes[row], scale),
                                    result.peaks[row]);
  }
  result.halves.clear();
  for (Rounding tile : tiles) {
    for (auto [at, value] : llvm::enumerate(tile.floats))
      value = code.mul(value, scales[at / 2]);
    result.halves.push_back(round(tile));
  }
}

/// `counts` says of each row whether it matters.
GpuEmitter::Narrowed GpuEmitter::narrowTiles(ArrayRef<Rounding> tiles,
                                             ArrayRef<Value> counts,
                                             bool isTight) {
  Narrowed result{.units = Fragment(numRows, code.f32(1)),
                  .peaks = Fragment(numRows)};
  for (const Rounding &tile : tiles) {
    result.halves.push_back(round(tile));
    for (auto [peak, pair] :
         llvm::zip_equal(result.peaks, result.halves.back()))
      peak = larger(code, peak,
                    tile.rectifies ? pair : code.create<LLVM::FAbsOp>(pair));
  }
  result.peaks = largestOfRows(result.peaks);
  Fragment fails;
  Value any = code.boolean(false);
  for (auto [peak, matters] : llvm::zip_equal(result.peaks, counts)) {
    fails.push_back(code.both(matters, isOutOfRange(code, peak, isTight)));
    any = code.binary<arith::OrIOp>(any, fails.back());
  }
  result.wasScaled = warp.any(any);

  auto flat = [&] {
    SmallVector<Value> all(result.units.begin(), result.units.end());
    all.append(result.peaks);
    for (const Fragment &tile : result.halves)
      all.append(tile);
    return all;
  };
  SmallVector<Value> merged = code.unless(result.wasScaled, flat(), [&] {
    rescale(tiles, fails, isTight, result);
    return flat();
  });
  Value *next = merged.begin();
  auto take = [&](Fragment &rows) {
    rows.assign(next, next + numRows);
    next += numRows;
  };
  take(result.units);
  take(result.peaks);
  llvm::for_each(result.halves, take);
  return result;
}

Fragment GpuEmitter::unite(MutableArrayRef<Narrowed> parts, bool isTight) {
  Fragment units(numRows);
  Value wasScaled = code.boolean(false);
  for (const Narrowed &part : parts) {
    wasScaled = code.binary<arith::OrIOp>(wasScaled, part.wasScaled);
    for (auto [row, unit] : llvm::enumerate(units))
      unit = larger(code, unit,
                    isTight ? code.mul(part.units[row], part.peaks[row])
                            : part.units[row]);
  }
  for (Value &unit : units)
    if (isTight) {
      Value exponent = code.binary<arith::AndIOp>(
          code.convert<arith::BitcastOp>(unit, code.builder.getI32Type()),
          code.i32(255 << 23));
      unit = code.mul(code.convert<arith::BitcastOp>(exponent, unit.getType()),
                      code.f32(std::ldexp(1, -tightExponent)));
    }

  SmallVector<Value> pairs;
  for (const Narrowed &part : parts)
    for (const Fragment &tile : part.halves)
      pairs.append(tile);
  auto convert = [&] {
    SmallVector<Value> converted;
    for (const Narrowed &part : parts) {
      Fragment factors;
      for (auto [own, unit] : llvm::zip_equal(part.units, units)) {
        // That of a row of zeros is anything finite.
        Value factor = code.binary<arith::MinNumFOp>(
            code.mul(own, tile::createInverse(code.builder, code.loc, unit)),
            code.f32(0x1p15));
        factors.push_back(warp.round(factor, factor));
      }
      for (const Fragment &tile : part.halves)
        for (auto [pair, factor] : llvm::zip_equal(tile, factors))
          converted.push_back(code.create<arith::MulFOp>(pair, factor));
    }
    return converted;
  };
  pairs = isTight ? convert() : code.unless(wasScaled, pairs, convert);
  Value *next = pairs.begin();
  for (Narrowed &part : parts)
    for (Fragment &tile : part.halves)
      for (Value &pair : tile)
        pair = *next++;
  return units;
}

void GpuEmitter::narrowInLanes(tile::NarrowOp op, Array &given) {
  SmallVector<Value> elements = held(op.getInput())->elements();
  Value peak;
  for (Value element : elements)
    peak = larger(code, peak, code.create<LLVM::FAbsOp>(element));
  Value isChosen =
      op.getTight() ? code.boolean(true) : isOutOfRange(code, peak, false);
  auto [scale, unit] = scaleFor(code, peak, isChosen, op.getTight());
  for (Value &element : elements)
    element = code.mul(element, scale);
  bind(op.getResult(), Array::of(elements));
  bind(op.getUnit(), Array::of(code.mul(unit, given.at(0))));
}

void GpuEmitter::emitNarrow(tile::NarrowOp op) {
  Held input = held(op.getInput());
  Held given = op.getGiven() ? held(op.getGiven()) : Array::of(code.f32(1));
  bool isShort = input->size <= longestMeasured, isTight = op.getTight();
  if (!hasProducts || !converged || spread ||
      (isShort && input->origin == Origin::Lanes))
    return narrowInLanes(op, *given);

  Fragment givenUnits = fragmentOf(*given, 0), counts;
  for (int64_t row = 0; row < numRows; ++row)
    counts.push_back(code.both(ofRow(mask, row),
                               code.compare(arith::CmpFPredicate::UNE,
                                            givenUnits[2 * row], code.f32(0))));
  SmallVector<Narrowed, 0> parts;
  int64_t numTiles = llvm::divideCeil(input->size, 8);
  for (int64_t first = 0; first < numTiles;) {
    int64_t end =
        numTiles - first > mostTilesPerTest ? first + tilesPerTest : numTiles;
    SmallVector<Rounding, 0> tiles;
    for (; first < end; ++first)
      tiles.push_back(roundingOf(*input, first));
    if (!isShort || !isTight) {
      parts.push_back(narrowTiles(tiles, counts, isTight));
      continue;
    }
    parts.push_back({.units = Fragment(numRows), .peaks = Fragment(numRows)});
    rescale(tiles, Fragment(numRows, code.boolean(true)), true, parts[0]);
  }
  Fragment units = parts.size() > 1 || (isTight && !isShort)
                       ? unite(parts, isTight)
                       : parts[0].units;
  for (auto [row, unit] : llvm::enumerate(units))
    unit = code.mul(unit, givenUnits[2 * row]);

  auto result =
      std::make_shared<Array>(input->size, [this](Array &self, int64_t at) {
        toLanes(self, at / 8);
        return self.known[at];
      });
  result->origin = Origin::Product;
  result->isCheap = result->isHalf = true;
  for (const Narrowed &part : parts)
    for (const Fragment &tile : part.halves)
      result->halves.try_emplace(result->halves.size(), tile);
  result->fragment = [this, halves = result->halves](int64_t tile) {
    Fragment floats;
    for (Value pair : halves.at(tile))
      for (int64_t side : {0, 1})
        floats.push_back(
            fromStorage(code.unpack(pair, side), code.builder.getF32Type()));
    return floats;
  };
  bind(op.getResult(), result);
  bind(op.getUnit(), rowwise(units));
}
