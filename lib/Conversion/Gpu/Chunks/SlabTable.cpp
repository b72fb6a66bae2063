// The order in which a block-tiled kernel needs its weights.

#include "SlabTable.h"

#include "phasec/Transforms/Tiling.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// An entry has the address of a chunk's weights, the bytes from one tile of
/// outputs to the next, and a word with the pitch above the number of tiles.
static constexpr int64_t entryBytes = 16, strideField = 8, shapeField = 12,
                         pitchScale = 64;

static int64_t countFetchedChunks(tile::KernelOp kernel) {
  int64_t chunks = 0;
  bool isStraight = true;
  kernel.walk([&](tile::MatmulOp product) {
    auto loop = cast<scf::ForOp>(product->getParentOp());
    isStraight &= loop->getParentOp() == kernel;
    chunks += transforms::reusesWeights(product) ? 0 : tile::tripsOf(loop);
  });
  return isStraight ? chunks : 0;
}

int64_t SlabTable::sharedBytes(tile::KernelOp kernel) {
  return entryBytes * countFetchedChunks(kernel);
}

SlabTable::SlabTable(IrBuilder &code, Warp &warp, tile::KernelOp kernel,
                     Value shared, function_ref<Value(Value)> pointerOf,
                     function_ref<int64_t(tile::MatmulOp)> pitchOf)
    : code(code), shared(shared), warps(kernel.getScheduleAttr().getWarps()),
      entries(countFetchedChunks(kernel)), cursor(code.variable(code.i32(0))),
      within(code.variable(code.i32(0))) {
  int64_t first = 0;
  for (auto loop : kernel.getBody()->getOps<scf::ForOp>()) {
    auto products = llvm::filter_to_vector(
        loop.getOps<tile::MatmulOp>(), std::not_fn(transforms::reusesWeights));
    auto describeTrip = [&](Value trip) {
      for (auto [at, product] : llvm::enumerate(products))
        describe(product, pointerOf(product.getMatrix()), pitchOf(product),
                 trip, code.add(code.mul(trip, products.size()), first + at));
    };
    if (!products.empty())
      code.forRange(warp.thread, code.i32(tile::tripsOf(loop)),
                    code.i32(warpSize * warps), describeTrip,
                    IrBuilder::rolled);
    first += tile::tripsOf(loop) * products.size();
  }
}

Value SlabTable::fieldOf(Value entry, int64_t offset) {
  return code.advance(shared, code.builder.getI8Type(),
                      code.add(code.mul(entry, entryBytes), offset));
}

void SlabTable::describe(tile::MatmulOp product, Value weights, int64_t pitch,
                         Value trip, Value entry) {
  RankedTensorType packed = phase::contentsOf(product.getMatrix());
  int64_t stride = 2 * phase::sizeOf(phase::rowType(packed));
  int64_t width = phase::sizeOf(product.getType()) / 8;
  mostTiles = std::max(mostTiles, width);
  areWhole &= stride % pitch == 0;
  Value end = code.i32(packed.getDimSize(0));
  Value first = code.binary<arith::MinUIOp>(
      code.add(code.mul(trip, width), product.getOffset() / 8), end);
  Value tiles =
      code.binary<arith::MinUIOp>(code.sub(end, first), code.i32(width));
  code.store(
      code.advance(weights, code.builder.getI8Type(), code.mul(first, stride)),
      fieldOf(entry, 0), entryBytes);
  code.store(code.i32(stride), fieldOf(entry, strideField), 8);
  code.store(code.add(tiles, pitch * pitchScale), fieldOf(entry, shapeField),
             4);
}

void SlabTable::fillNext(WeightRing &ring) {
  Type i32 = code.builder.getI32Type(), byte = code.builder.getI8Type();
  Value entry = code.load(i32, cursor), offset = code.load(i32, within);
  Value weights =
      code.load(LLVM::LLVMPointerType::get(i32.getContext(), globalSpace),
                fieldOf(entry, 0), entryBytes);
  Value stride = code.load(i32, fieldOf(entry, strideField), 8);
  Value shape = code.load(i32, fieldOf(entry, shapeField), 4);
  Value tiles = code.rem(shape, pitchScale),
        pitch = code.div(shape, pitchScale);
  Value left = code.sub(stride, offset);

  SmallVector<WeightRing::Piece> pieces;
  for (int64_t first = 0; first < mostTiles; first += warps) {
    Value tile = code.add(ring.own, first), to = code.mul(tile, pitch);
    Value row = code.advance(weights, byte, code.mul(tile, stride));
    Value bytes = code.orZero(code.less(tile, tiles), pitch);
    Value real = areWhole ? bytes : code.binary<arith::MinUIOp>(bytes, left);
    pieces.push_back({code.advance(row, byte, offset), to, real});
    // Past the last inputs, which meet zeros, any finite weights will do.
    if (!areWhole)
      pieces.push_back({row, code.add(to, real), code.sub(bytes, real)});
  }
  ring.fill(pieces);

  Value goesOn = code.less(pitch, left), next = code.add(entry, 1);
  code.store(code.orZero(goesOn, code.add(offset, pitch)), within);
  code.store(
      code.select(goesOn, entry, code.orZero(code.less(next, entries), next)),
      cursor);
}
