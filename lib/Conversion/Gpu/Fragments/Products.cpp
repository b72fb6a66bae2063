// A matrix times each item's vector, on tensor cores. The items are the rows of
// operand A, which stays in registers, and the weights are operand B.

#include "FragmentEmitter.h"

#include "../GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A packed matrix is made of 8 by 8 blocks of `f16`.
static constexpr int64_t blockBytes = 128;

/// Operand A for sixteen items from `row` on, and sixteen inputs.
static SmallVector<Value, 4> operandOf(ArrayRef<Fragment> halves, int64_t step,
                                       int64_t row) {
  const Fragment &low = halves[2 * step], &high = halves[2 * step + 1];
  return {low[row], low[row + 1], high[row], high[row + 1]};
}

static SmallVector<Fragment> multiplyByWarp(IrBuilder &code, Warp &warp,
                                            ArrayRef<Fragment> halves,
                                            Value weights, int64_t tiles) {
  int64_t numRows = std::ssize(halves[0]);
  Type byte = code.builder.getI8Type();
  Type pair = VectorType::get(2, warp.half);
  int64_t stride = blockBytes * halves.size();
  bool staged = isShared(weights);
  // From shared memory a lane names a row of one of four blocks. From global
  // memory it reads its own word of each.
  Value mine = code.mul(warp.lane, 4);
  if (staged)
    mine = code.add(code.mul(code.rem(warp.lane, 16), 16),
                    code.mul(code.div(warp.lane, 16), stride));
  weights = code.advance(weights, byte, mine);

  SmallVector<Fragment> sums(tiles, Fragment(2 * numRows, code.f32(0)));
  for (int64_t tile = 0; tile < tiles; tile += 2)
    for (size_t step = 0; 2 * step < halves.size(); ++step) {
      auto at = [&](int64_t block) {
        return code.advance(weights, byte,
                            code.i32((tile + block / 2) * stride +
                                     (2 * step + block % 2) * blockBytes));
      };
      SmallVector<Value, 4> words;
      if (staged)
        words = warp.loadBlocks(at(0), /*transposed=*/false);
      while (words.size() < 4) {
        auto word = code.create<LLVM::LoadOp>(pair, at(words.size()));
        word.setInvariant(true);
        words.push_back(word);
      }
      for (int64_t side = 0; side < std::min<int64_t>(2, tiles - tile); ++side)
        for (int64_t row = 0; row < numRows; row += 2)
          warp.multiply(operandOf(halves, step, row),
                        ArrayRef(words).slice(2 * side, 2),
                        MutableArrayRef(sums[tile + side]).slice(2 * row, 4));
    }
  return sums;
}

static SmallVector<Fragment> multiplyByGroup(Warp &warp,
                                             ArrayRef<Fragment> halves,
                                             Value weights, int64_t tiles) {
  SmallVector<Fragment> sums(tiles);
  for (int64_t row = 0; row < std::ssize(halves[0]); row += 2) {
    SmallVector<Value> operands;
    for (size_t step = 0; 2 * step < halves.size(); ++step)
      llvm::append_range(operands, operandOf(halves, step, row));
    SmallVector<Value> results = warp.multiplyGroup(operands, weights, tiles);
    for (auto [tile, sum] : llvm::enumerate(sums))
      llvm::append_range(sum, ArrayRef(results).slice(4 * tile, 4));
  }
  return sums;
}

static int64_t inputTilesOf(tile::MmaOp op) {
  return 2 * llvm::divideCeilSigned(phase::sizeOf(op.getInput().getType()), 16);
}

bool FragmentEmitter::usesWarpgroups(tile::MmaOp op) const {
  return (items.weights->streamsIn(tile::scopeOf(op)) || items.isTopLevel()) &&
         items.schedule.getWarpgroups();
}

// As many as the registers and a slot of the stream have room for. Warps that
// work alone need only two at once.
int64_t FragmentEmitter::countTilesAtOnce(tile::MmaOp op) const {
  bool streamed = items.weights->streamsIn(tile::scopeOf(op));
  bool grouped = usesWarpgroups(op);
  int64_t inputTiles = inputTilesOf(op);
  int64_t room = items.weights->mostBytes(op) / (blockBytes * inputTiles);
  int64_t group = 2;
  if (grouped || streamed)
    group = std::clamp<int64_t>(llvm::bit_floor<uint64_t>(room), 2,
                                32 / rows.count);
  // Beside weight gradients registers are scarce, and a short product is soon
  // repeated.
  if (items.sums.holdsRegisters())
    group = std::min<int64_t>(group, llvm::bit_ceil<uint64_t>(2 * inputTiles));
  // A wide layer's own product may be waiting to be added to a short one.
  if (streamed && inputTiles <= 2)
    group = std::min<int64_t>(group, 8);
  // ptxas cannot spill the sums of one `wgmma`, and needs up to 40
  // registers beside them, or 56 if there are weight gradients too.
  int64_t registers =
      items.machine.shareOfRegisters(items.schedule.getWarps() *
                                     items.schedule.getBlocks()) -
      (items.sums.isUsed() ? 56 : 40);
  while (grouped && group > 2 && 4 * std::min(group, tilesOf(op)) > registers)
    group /= 2;
  return group;
}

/// The end of the columns that are used of an array, in either layout.
static int64_t endOfUses(Value array, int depth = 4) {
  int64_t size = phase::sizeOf(array.getType()), end = 0;
  for (OpOperand &use : array.getUses()) {
    Operation *user = use.getOwner();
    if (auto splice = dyn_cast<tile::SpliceOp>(user))
      end = std::max(end, splice.getOffsets()[use.getOperandNumber()] +
                              splice.getLengths()[use.getOperandNumber()]);
    else if (auto slice = dyn_cast<phase::SliceOp>(user);
             slice && slice.getType().getRank() == 1)
      end = std::max<int64_t>(end, slice.getOffset() +
                                       slice.getType().getDimSize(0));
    else if (depth && (user->hasTrait<OpTrait::Elementwise>() ||
                       isa<tile::ScaleOp, tile::ConvertOp>(user)))
      end = std::max(end, endOfUses(user->getResult(0), depth - 1));
    else
      return size;
  }
  return std::min(end, size);
}

// A few outputs that are wanted late, such as a skip connection's gradient,
// take fewer registers than the input that they would keep alive.
void FragmentEmitter::finishProductsBefore(tile::MmaOp op) {
  for (Operation *earlier = op->getPrevNode(); earlier;
       earlier = earlier->getPrevNode()) {
    auto product = dyn_cast<tile::MmaOp>(earlier);
    if (!product)
      continue;
    Value input = withoutConversions(product.getInput());
    if (made(input).pairs.empty() ||
        llvm::any_of(input.getUsers(), [&](Operation *user) {
          return user->getBlock() != op->getBlock() ||
                 !user->isBeforeInBlock(op);
        }))
      continue;
    SmallVector<int64_t> missing;
    for (int64_t tile = 0, end = endOfUses(product); 8 * tile < end; ++tile)
      if (!made(product).tiles.contains(tile))
        missing.push_back(tile);
    if (2 * std::ssize(missing) < tilesOf(input))
      for (int64_t tile : missing)
        tileOf(product, tile);
  }
}

Fragment FragmentEmitter::multiply(tile::MmaOp op, int64_t tile) {
  SmallVector<Fragment> halves;
  for (int64_t each = 0; each < inputTilesOf(op); ++each)
    halves.push_back(pairsOf(op.getInput(), each));
  if (made(op).tiles.empty())
    finishProductsBefore(op);
  int64_t group = made(op).tilesAtOnce, first = tile - tile % group;
  int64_t count = std::min(group, tilesOf(op) - first);
  int64_t stride = blockBytes * inputTilesOf(op);
  Value part =
      items.weights->fetch(op, items.pointerOf(op.getMatrix()), first * stride,
                           llvm::alignTo(count, 2) * stride);
  SmallVector<Fragment> sums =
      usesWarpgroups(op) && isShared(part)
          ? multiplyByGroup(warp, halves, part, count)
          : multiplyByWarp(code, warp, halves, part, count);
  items.weights->endProduct();
  for (auto [each, sum] : llvm::enumerate(sums))
    made(op).tiles[first + each] = sum;
  return sums[tile - first];
}
