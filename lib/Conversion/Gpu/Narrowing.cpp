// Rounds arrays to `f16` in units of their own, and multiplies by units.

#include "GpuEmitter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using Origin = Array::Origin;

/// The tiles that are in registers as `f32` at once. A few more join the last.
static constexpr int64_t tilesAtOnce = 8, mostTilesAtOnce = 10;

/// So few elements are narrowed in the lanes that have them.
static constexpr int64_t longestInLanes = 16;

/// From this size on, it pays to branch round a multiplication by 1.
static constexpr int64_t shortestSkipped = 128;

static Value powerOfTwo(IrBuilder &code, Value exponent) {
  return code.convert<arith::BitcastOp>(
      code.mul(code.add(exponent, 127), 1 << 23), code.builder.getF32Type());
}

/// What a row is multiplied by, and its unit then, from the bits of its largest
/// element. Those have `digits` below the exponent.
static std::pair<Value, Value> scaleFor(IrBuilder &code, Value peak,
                                        int64_t digits, int64_t bias) {
  // The factor must itself be a normal number of that format.
  Value exponent = code.binary<arith::MaxUIOp>(code.div(peak, 1 << digits),
                                               code.i32(tile::tightTop));
  // What is not finite must not make a unit so, for a select may yet drop it.
  Value excess = code.orZero(code.less(exponent, 2 * bias + 1),
                             code.add(exponent, 1 - bias - tile::tightTop));
  return {powerOfTwo(code, code.sub(code.i32(0), excess)),
          code.orZero(code.less(code.i32(0), peak), powerOfTwo(code, excess))};
}

static Value largerSize(IrBuilder &code, Value largest, Value element) {
  Value size = code.create<LLVM::FAbsOp>(element);
  return largest ? code.create<LLVM::MaxNumOp>(largest, size) : size;
}

LazyValue GpuEmitter::scaled(const LazyValue &array, const LazyValue &unit) {
  auto result = std::make_shared<Array>(array->size, nullptr);
  result->origin = array->origin;
  // An array in memory may be copied into a region, and then shares nothing
  // with what is outside. So it reads afresh.
  std::function<LazyValue()> source = [=] { return array; },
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
    LazyValue from = source();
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

LazyValue GpuEmitter::rowwise(ArrayRef<Value> values) {
  Fragment rows(values);
  auto result = std::make_shared<Array>(1, [=, this](Array &, int64_t) {
    // The four lanes that hold the same rows each offer another.
    Value offered = rows[0];
    for (int64_t row = 1; row < numRows; ++row)
      offered = code.select(code.equal(code.rem(warp.lane, 4), code.i32(row)),
                            rows[row], offered);
    Value own = code.div(warp.lane, lanesPerItem);
    return warp.shuffle(
        ShuffleKind::Index, offered,
        code.add(code.mul(code.rem(own, 8), 4), code.div(own, 8)));
  });
  result->origin = Origin::Product;
  result->isRowwise = true;
  for (Value value : rows)
    result->fragments[0].append(2, value);
  return result;
}

/// Over the four lanes that hold two rows.
Value GpuEmitter::largestInRows(Value pair) {
  for (int64_t reach : {1, 2})
    pair = warp.larger(pair,
                       warp.shuffle(ShuffleKind::Xor, pair, code.i32(reach)));
  return pair;
}

static Value sideOf(IrBuilder &code, Value word, int64_t side) {
  // A ReLU may leave the sign of a zero.
  return code.rem(code.div(word, side ? 1 << 16 : 1), 1 << 15);
}

GpuEmitter::Narrowed GpuEmitter::narrowFloats(Array &array, int64_t first,
                                              int64_t end) {
  SmallVector<Fragment> tiles;
  Fragment peaks(numRows);
  for (int64_t tile = first; tile < end; ++tile) {
    tiles.push_back(paddedFragmentOf(array, tile));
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
GpuEmitter::Narrowed GpuEmitter::narrowFloats(Array &array) {
  SmallVector<Narrowed, 0> parts;
  int64_t tiles = llvm::divideCeil(array.size, 8);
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

GpuEmitter::Narrowed GpuEmitter::narrowHalves(Array &array, bool isRectified) {
  Narrowed result;
  Fragment peaks(numRows);
  Type i32 = code.builder.getI32Type();
  for (int64_t tile = 0; 8 * tile < array.size; ++tile) {
    result.halves.push_back(halvesOf(array, tile));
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

LazyValue GpuEmitter::fromHalves(int64_t size, ArrayRef<Fragment> halves) {
  auto result = std::make_shared<Array>(size, [this](Array &self, int64_t at) {
    toLanes(self, at / 8);
    return self.known[at];
  });
  result->origin = Origin::Product;
  result->isCheap = result->isHalf = true;
  for (auto [tile, pairs] : llvm::enumerate(halves))
    result->halves[tile] = pairs;
  result->fragment = [this, all = SmallVector<Fragment>(halves)](int64_t tile) {
    Fragment floats;
    for (Value pair : all[tile])
      for (int64_t side : {0, 1})
        floats.push_back(
            fromStorage(code.unpack(pair, side), code.builder.getF32Type()));
    return floats;
  };
  return result;
}

bool GpuEmitter::isInFragments(const Array &array) const {
  return hasProducts && converged && !spread &&
         (array.size > longestInLanes || array.origin != Origin::Lanes);
}

void GpuEmitter::narrowInLanes(tile::NarrowOp op, Array &given) {
  SmallVector<Value> elements = held(op.getInput())->elements();
  Value peak;
  for (Value element : elements)
    peak = largerSize(code, peak, element);
  auto [scale, unit] = scaleFor(
      code, code.convert<arith::BitcastOp>(peak, code.builder.getI32Type()), 23,
      127);
  for (Value &element : elements)
    element = code.mul(element, scale);
  bind(op.getResult(), Array::of(elements));
  bind(op.getUnit(), Array::of(code.mul(unit, given.at(0))));
}

LazyValue GpuEmitter::liveness(Array &array) {
  auto unitOf = [&](Value isLive) { return code.orZero(isLive, code.f32(1)); };
  if (!isInFragments(array)) {
    Value isLive = code.boolean(false);
    for (Value element : array.elements())
      isLive = code.binary<arith::OrIOp>(
          isLive,
          code.compare(arith::CmpFPredicate::UNE, element, code.f32(0)));
    return Array::of(unitOf(isLive));
  }
  Fragment bits(numRows, code.i32(0));
  for (int64_t tile = 0; 8 * tile < array.size; ++tile) {
    Fragment halves = halvesOf(array, tile);
    for (auto [word, pair] : llvm::zip_equal(bits, halves))
      word = code.binary<arith::OrIOp>(
          word, code.create<LLVM::BitcastOp>(word.getType(), pair));
  }
  Value quad = code.binary<arith::ShLIOp>(code.i32(15),
                                          code.mul(code.div(warp.lane, 4), 4));
  auto hasAny = [&](Value word, Value wanted) {
    return code.less(code.i32(0), code.binary<arith::AndIOp>(word, wanted));
  };
  for (Value &word : bits)
    word =
        unitOf(hasAny(warp.ballot(hasAny(word, code.i32(0x7fff7fff))), quad));
  return rowwise(bits);
}

void GpuEmitter::emitNarrow(tile::NarrowOp op) {
  LazyValue input = held(op.getInput());
  LazyValue given =
      op.getGiven() ? held(op.getGiven()) : Array::of(code.f32(1));
  // What fits and needs no room is only tested for zeros.
  if (op.getFits() && op.getTop() == tile::highestTop) {
    bind(op.getResult(), input);
    if (!isInFragments(*input))
      return bind(op.getUnit(), liveness(*input));
    // It waits, so that a wide layer can be stored as its tiles are made.
    auto made = std::make_shared<LazyValue>();
    auto unit = [=, this] { return *made ? *made : *made = liveness(*input); };
    auto lazy = std::make_shared<Array>(
        1, [=](Array &, int64_t) { return unit()->at(0); });
    lazy->origin = Origin::Product;
    lazy->isRowwise = true;
    lazy->fragment = [=, this](int64_t) { return fragmentOf(*unit(), 0); };
    return bind(op.getUnit(), lazy);
  }
  if (!isInFragments(*input))
    return narrowInLanes(op, *given);

  bool isRectified =
      matchPattern(op.getInput(),
                   m_Op<arith::MaxNumFOp>(matchers::m_Any(), m_PosZeroFloat()));
  Narrowed narrowed =
      op.getFits() ? narrowHalves(*input, isRectified) : narrowFloats(*input);
  Fragment givenUnits = fragmentOf(*given, 0);
  for (auto [row, unit] : llvm::enumerate(narrowed.units))
    unit = code.mul(unit, givenUnits[2 * row]);

  bind(op.getResult(), fromHalves(input->size, narrowed.halves));
  bind(op.getUnit(), rowwise(narrowed.units));
}

void GpuEmitter::emitShrink(tile::ShrinkOp op) {
  LazyValue input = held(op.getInput()), ratio = held(op.getRatio());
  if (!isInFragments(*input))
    return bind(op, scaled(input, ratio));
  Fragment ratios = fragmentOf(*ratio, 0);
  SmallVector<Value> pairs;
  for (int64_t tile = 0; 8 * tile < input->size; ++tile)
    pairs.append(halvesOf(*input, tile));
  auto multiply = [&] {
    Fragment factors;
    for (int64_t row = 0; row < numRows; ++row)
      factors.push_back(warp.round(ratios[2 * row], ratios[2 * row]));
    SmallVector<Value> products;
    for (auto [at, pair] : llvm::enumerate(pairs))
      products.push_back(warp.times(pair, factors[at % numRows]));
    return products;
  };
  if (input->size < shortestSkipped) {
    pairs = multiply();
  } else {
    Value differs = code.boolean(false);
    for (int64_t row = 0; row < numRows; ++row)
      differs = code.binary<arith::OrIOp>(
          differs, code.compare(arith::CmpFPredicate::ONE, ratios[2 * row],
                                code.f32(1)));
    pairs = code.unless(warp.any(differs), pairs, multiply);
  }
  SmallVector<Fragment> halves;
  for (size_t first = 0; first < pairs.size(); first += numRows)
    halves.emplace_back(ArrayRef(pairs).slice(first, numRows));
  bind(op, fromHalves(input->size, halves));
}
