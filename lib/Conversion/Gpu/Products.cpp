// A matrix times each item's vector, on tensor cores. The items are the rows of
// operand A, which stays in registers; the weights are operand B, and come
// through the first-level cache in the order that the lanes need them.

#include "GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Held GpuEmitter::product(Operation *op, Value matrix, Held input) {
  int64_t outputs = phase::sizeOf(cast<tile::MmaOp>(op).getType());
  auto result =
      std::make_shared<Array>(outputs, [this](Array &self, int64_t at) {
        toLanes(self, at / 8);
        return self.known[at];
      });
  result->origin = Array::Origin::Product;

  // One load serves two tiles, so the second waits here until it is asked for.
  auto waiting = std::make_shared<llvm::DenseMap<int64_t, Fragment>>();
  result->fragment = [=, this](int64_t tile) {
    if (waiting->contains(tile))
      return waiting->at(tile);
    Type pair = VectorType::get(2, code.builder.getF16Type());
    Type fourWords = VectorType::get(4, code.builder.getI32Type());
    int64_t blocks = llvm::divideCeil(input->size, 16), first = tile - tile % 2;
    SmallVector<Fragment> halves;
    for (int64_t each = 0; each < 2 * blocks; ++each)
      halves.push_back(halvesOf(*input, each));

    SmallVector<Fragment, 2> sums(8 * first + 8 < outputs ? 2 : 1,
                                  Fragment(2 * numRows, code.f32(0)));
    Value mine = code.advance(pointerOf(matrix), fourWords, warp.lane);
    for (int64_t block = 0; block < blocks; ++block) {
      auto weights = code.create<LLVM::LoadOp>(
          fourWords,
          code.advance(mine, fourWords,
                       code.i32((first / 2 * blocks + block) * warpSize)));
      weights.setInvariant(true);
      auto word = [&](int64_t which) -> Value {
        return code.create<LLVM::BitcastOp>(pair, code.unpack(weights, which));
      };
      const Fragment &low = halves[2 * block], &high = halves[2 * block + 1];
      for (auto [side, sum] : llvm::enumerate(sums))
        for (int64_t row = 0; row < numRows; row += 2)
          warp.multiply({low[row], low[row + 1], high[row], high[row + 1]},
                        {word(2 * side), word(2 * side + 1)},
                        MutableArrayRef(sum).slice(2 * row, 4));
    }
    for (auto [side, sum] : llvm::enumerate(sums))
      (*waiting)[first + side] = sum;
    return waiting->at(tile);
  };
  return result;
}
