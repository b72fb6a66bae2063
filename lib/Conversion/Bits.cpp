// Reads and writes long rows of booleans, which are stored as bits.
//
// Of each 128 columns, word `t` has columns `8k + 2t` in bit `k`, and columns
// `8k + 2t + 1` in bit `16 + k`. That is how a lane holds them in a fragment.

#include "Emitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

VectorAccess Emitter::wordOfBits(Address place, Value word) {
  place.first = code.i32(0);
  return runAt(place, word, 1);
}

Value Emitter::readBit(const Address &place, int64_t position) {
  Value column = code.add(place.first, position);
  Value word = code.add(code.mul(code.div(column, 128), 4),
                        code.rem(code.div(column, 2), 4));
  Value bit = code.add(code.rem(code.div(column, 8), 16),
                       code.mul(code.rem(column, 2), 16));
  return bitOf(load(wordOfBits(place, word))[0], bit);
}

Value Emitter::bitOf(Value word, Value bit) {
  return code.convert<arith::TruncIOp>(code.binary<arith::ShRUIOp>(word, bit),
                                       code.builder.getI1Type());
}

Value Emitter::withBit(Value word, Value condition, int64_t bit) {
  return code.binary<arith::OrIOp>(
      word, code.orZero(condition, code.i32(int64_t(1) << bit)));
}

void Emitter::writeBits(const Address &place, Array &row) {
  assert(IrBuilder::asInteger(place.first) == 0 &&
         "bits are written by the row");
  for (int64_t first = 0; first < row.size; first += 128) {
    SmallVector<Value, 4> words(4, code.i32(0));
    for (int64_t at = 0; at < std::min<int64_t>(128, row.size - first); ++at)
      words[at / 2 % 4] =
          withBit(words[at / 2 % 4], row.at(first + at), at / 8 + at % 2 * 16);
    for (int64_t each = 0; each < 4; each += place.word)
      write(runAt(place, code.i32(first / 32 + each), place.word),
            ArrayRef(words).slice(each, place.word), phase::Combine::Set);
  }
}
