// Conditions on pairs of `f16`, as masks of sixteen bits each. They make a
// ReLU and its backward pass cheap, and are stored a bit a column.

#include "GpuEmitter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The tiles whose bits share a word.
static constexpr int64_t tilesPerWord = 16;

/// `max(x, 0)` is part of rounding to `f16`. Its backward pass asks only for
/// the sign of the result, and the rounded copy has that in half the registers.
void GpuEmitter::describeRelu(Operation *op, ArrayRef<LazyValue> operands,
                              Array &result) {
  if (!matchPattern(op->getOperands().back(), m_AnyZeroFloat()))
    return;
  auto compare = dyn_cast<arith::CmpFOp>(op);
  if (compare && compare.getPredicate() == arith::CmpFPredicate::OGT)
    result.masks = [this, signs = operands[0]](int64_t tile) {
      Fragment masks;
      if (signs->halves.contains(tile) || signs->isHalf)
        for (Value pair : halvesOf(*signs, tile))
          masks.push_back(warp.positive(pair));
      return masks;
    };
  if (isa<arith::MaxNumFOp>(op))
    result.rounded = [this, input = operands[0]](int64_t tile) {
      Fragment fragment = fragmentOf(*input, tile), halves;
      for (int64_t row = 0; row < numRows; ++row)
        halves.push_back(warp.round(fragment[2 * row], fragment[2 * row + 1],
                                    /*rectified=*/true));
      return halves;
    };
  if (isa<arith::SelectOp>(op) && operands[0]->masks)
    result.rounded = [this, condition = operands[0],
                      input = operands[1]](int64_t tile) {
      // The condition comes first, so that its loads overlap the product.
      Fragment masks = condition->masks(tile);
      if (masks.empty())
        return masks;
      Fragment halves = halvesOf(*input, tile);
      for (auto [pair, kept] : llvm::zip_equal(halves, masks))
        pair = code.create<LLVM::BitcastOp>(
            pair.getType(),
            code.binary<arith::AndIOp>(
                kept, code.create<LLVM::BitcastOp>(kept.getType(), pair)));
      return halves;
    };
}

VectorAccess GpuEmitter::wordOfTile(const Address &row, int64_t tile) {
  return wordOfBits(row,
                    code.add(code.rem(warp.lane, 4), tile / tilesPerWord * 4));
}

void GpuEmitter::describeBits(const Address &place, Array &array) {
  if (IrBuilder::asInteger(place.first) != 0)
    return;
  // LLVM merges the loads of the tiles that share a word.
  auto wordsOf = [=, this](int64_t tile) {
    Fragment words;
    for (const Address &row : placesOfRows(place))
      words.push_back(
          loadIf(wordOfTile(row, tile), ofRow(mask, words.size()))[0]);
    return words;
  };
  array.origin = Array::Origin::Memory;
  array.fragment = [=, this](int64_t tile) {
    Fragment conditions;
    for (Value word : wordsOf(tile))
      for (int64_t side : {0, 16})
        conditions.push_back(bitOf(word, code.i32(tile % tilesPerWord + side)));
    return conditions;
  };
  array.masks = [=, this](int64_t tile) {
    Fragment masks = wordsOf(tile);
    for (Value &word : masks)
      word = warp.spreadBits(word, tile % tilesPerWord);
    return masks;
  };
}

void GpuEmitter::writeBits(const Address &place, Array &array) {
  if (array.origin != Array::Origin::Product || !converged || spread)
    return Emitter::writeBits(place, array);
  Address running = place;
  running.valid = code.both(mask, place.valid);
  int64_t tiles = llvm::divideCeil(array.size, 8);
  for (int64_t first = 0; first < tiles; first += tilesPerWord) {
    Fragment words(numRows, code.i32(0));
    for (int64_t bit = 0; bit < std::min(tilesPerWord, tiles - first); ++bit) {
      Fragment masks = array.masks ? array.masks(first + bit) : Fragment();
      for (auto [word, pair] : llvm::zip(words, masks))
        word = code.binary<arith::OrIOp>(
            word, code.binary<arith::AndIOp>(pair, code.i32(0x10001LL << bit)));
      if (masks.empty())
        for (auto [at, holds] : llvm::enumerate(fragmentOf(array, first + bit)))
          words[at / 2] = withBit(words[at / 2], holds, bit + at % 2 * 16);
    }
    for (auto [row, word] : llvm::zip_equal(placesOfRows(running), words))
      writeIf(wordOfTile(row, first), word, phase::Combine::Set, row.valid);
  }
}
