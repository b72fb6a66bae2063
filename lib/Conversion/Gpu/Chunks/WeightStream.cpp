// The products of a block-tiled kernel, and the stream of their weights.

#include "WeightStream.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A packed matrix is made of 8 by 8 blocks of `f16`, and copied in pieces.
static constexpr int64_t packedBlockBytes = 128, pieceBytes = 16;

/// A thread holds the inputs of a whole slab in so many registers at most.
static constexpr int64_t mostInputRegisters = 32;

/// The barrier and the copies of a slab cost about as much as so many steps.
static constexpr int64_t stepsPerBarrier = 2;

WeightStream::WeightStream(IrBuilder &code, Warp &warp,
                           tile::ScheduleAttr schedule,
                           const TargetInfo &machine, Value slots)
    : code(code), warp(warp), schedule(schedule), slots(slots),
      slotBytes(llvm::alignDown(schedule.getStaged() / schedule.getDepth(),
                                packedBlockBytes)),
      numRows(schedule.getWidth() / 8),
      readsAhead(
          machine.shareOfRegisters(schedule.getWarps() * schedule.getBlocks()) >
          5 * mostInputRegisters) {
  code.atEntry([&] { current = code.variable(code.i32(0)); });
}

WeightStream::Slabs WeightStream::divide(const Matrix &matrix,
                                         int64_t width) const {
  auto cost = [](Slabs slabs) {
    return slabs.count * (slabs.steps + stepsPerBarrier);
  };
  Slabs best{1, matrix.inputTiles / 2};
  for (int64_t steps = 2; 2 * numRows * steps <= mostInputRegisters &&
                          32 * width * steps <= slotBytes;
       steps *= 2) {
    Slabs slabs{steps, llvm::divideCeilSigned(matrix.inputTiles, 2 * steps)};
    if (cost(slabs) < cost(best))
      best = slabs;
  }
  return best;
}

Value WeightStream::slotAfter(Value slot) {
  return code.orZero(code.less(slot, schedule.getDepth() - 1),
                     code.add(slot, 1));
}

Value WeightStream::addressOf(Value slot) {
  return code.advance(slots, code.builder.getI8Type(),
                      code.mul(slot, slotBytes));
}

void WeightStream::copy(const Matrix &matrix, const ChunkColumns &outputs,
                        Value slab, Value slot) {
  Type byte = code.builder.getI8Type();
  Slabs slabs = divide(matrix, outputs.width);
  int64_t threads = warpSize * schedule.getWarps();
  int64_t perTile = 2 * slabs.steps * packedBlockBytes / pieceBytes;
  int64_t stride = matrix.inputTiles * packedBlockBytes;

  // Past the last inputs, which meet zeros, any finite weights will do.
  Value piece =
      code.add(code.mul(slab, perTile), code.rem(warp.thread, perTile));
  if (2 * slabs.steps * slabs.count > matrix.inputTiles)
    piece =
        code.binary<arith::MinUIOp>(piece, code.i32(stride / pieceBytes - 1));
  Value own = code.div(warp.thread, perTile);
  Value tile =
      code.add(code.add(code.div(outputs.base, 8), outputs.offset / 8), own);
  Value from = code.advance(
      matrix.pointer, byte,
      code.add(code.mul(tile, stride), code.mul(piece, pieceBytes)));
  Value to =
      code.advance(addressOf(slot), byte, code.mul(warp.thread, pieceBytes));
  int64_t together = threads / perTile;
  bool isWhole = matrix.outputTiles % outputs.tiles() == 0 &&
                 outputs.offset % outputs.width == 0;
  for (int64_t first = 0; first < outputs.tiles(); first += together) {
    Value wanted = code.boolean(true);
    if (first + together > outputs.tiles())
      wanted = code.less(own, outputs.tiles() - first);
    if (!isWhole)
      wanted = code.both(wanted,
                         code.less(code.add(tile, first), matrix.outputTiles));
    warp.copyAsync(to, first * perTile * pieceBytes, from, first * stride,
                   wanted);
  }
}

// Each slot ahead gets a commit, with or without copies, so that a wait always
// leaves the same number pending.
void WeightStream::request(const Matrix &matrix, const ChunkColumns &outputs) {
  Value slot = code.load(code.builder.getI32Type(), current);
  for (int64_t slab = 0; slab < schedule.getDepth() - 1; ++slab) {
    slot = slotAfter(slot);
    if (slab < divide(matrix, outputs.width).count)
      copy(matrix, outputs, code.i32(slab), slot);
    warp.commitCopies();
  }
}

/// For each tile, a pair for each row.
SmallVector<Value> WeightStream::loadInputs(Slabs slabs, Buffers &buffers,
                                            Value input, Value slab) {
  int64_t width = 16 * slabs.steps;
  int64_t size =
      llvm::alignTo(cast<tile::BufferType>(input.getType()).getSize(), 8);
  ChunkColumns columns{code.mul(slab, width), (slabs.count - 1) * width, width};
  SmallVector<Value> inputs;
  for (int64_t tile = 0; tile < columns.tiles(); ++tile)
    for (Value pair : buffers.load(input, columns, tile))
      inputs.push_back(
          columns.isInside(tile, size)
              ? pair
              : code.orZero(code.less(slab, slabs.count - 1), pair));
  return inputs;
}

/// The sums are for sixteen items at a time, and four for each tile. They are
/// zeros if this slab is the only one.
void WeightStream::accumulate(ArrayRef<Value> inputs, Value weights,
                              bool isOnly, MutableArrayRef<Value> sums) {
  int64_t steps = inputs.size() / (2 * numRows);
  int64_t tiles = sums.size() / (2 * numRows);
  auto operand = [&](int64_t step, int64_t row) {
    ArrayRef<Value> low = inputs.drop_front(2 * step * numRows + row);
    return std::array{low[0], low[1], low[numRows], low[numRows + 1]};
  };
  if (schedule.getWarpgroups()) {
    for (int64_t row = 0; row < numRows; row += 2) {
      SmallVector<Value> operands;
      for (int64_t step = 0; step < steps; ++step)
        llvm::append_range(operands, operand(step, row));
      MutableArrayRef<Value> own = sums.slice(2 * row * tiles, 4 * tiles);
      llvm::copy(warp.multiplyGroup(operands, weights, tiles,
                                    isOnly ? ArrayRef<Value>() : own),
                 own.begin());
    }
    return;
  }
  // A lane names a row of one of four blocks.
  Type byte = code.builder.getI8Type();
  int64_t stride = 2 * steps * packedBlockBytes;
  weights = code.advance(weights, byte,
                         code.add(code.mul(code.rem(warp.lane, 16), 16),
                                  code.mul(code.div(warp.lane, 16), stride)));
  for (int64_t step = 0; step < steps; ++step)
    for (int64_t tile = 0; tile < tiles; tile += 2) {
      SmallVector<Value, 4> words = warp.loadBlocks(
          code.advance(weights, byte,
                       code.i32(tile * stride + 2 * step * packedBlockBytes)),
          /*transposed=*/false);
      for (int64_t side : {0, 1})
        for (int64_t row = 0; row < numRows; row += 2)
          warp.multiply(operand(step, row), ArrayRef(words).slice(2 * side, 2),
                        sums.slice(2 * row * tiles + 4 * (tile + side), 4));
    }
}

SmallVector<Fragment> WeightStream::multiply(const Matrix &matrix,
                                             const ChunkColumns &outputs,
                                             Buffers &buffers, Value input,
                                             function_ref<void()> ahead) {
  Slabs slabs = divide(matrix, outputs.width);
  int64_t tiles = outputs.tiles(), lead = schedule.getDepth() - 1;
  size_t numSums = 2 * numRows * tiles;
  // Inputs from beyond the multiprocessor take about as long as a slab does.
  tile::Memory memory = cast<tile::BufferType>(input.getType()).getMemory();
  bool loadsAhead =
      readsAhead && slabs.count > 1 &&
      (memory == tile::Memory::Stack || memory == tile::Memory::Tensor);
  SmallVector<Value> carried(numSums, code.f32(0));
  if (loadsAhead)
    carried.append(loadInputs(slabs, buffers, input, code.i32(0)));

  auto multiplySlab = [&](Value slab, SmallVector<Value> sums) {
    SmallVector<Value> inputs(llvm::drop_begin(sums, numSums));
    sums.truncate(numSums);
    if (!loadsAhead)
      inputs = loadInputs(slabs, buffers, input, slab);
    // Past the barrier, this slab has arrived and every warp has done with the
    // last.
    warp.awaitCopies(lead - 1);
    Value free = code.load(slab.getType(), current), slot = slotAfter(free);
    code.store(slot, current);
    if (slabs.count > lead)
      code.ifThen(code.less(slab, slabs.count - lead),
                  [&] { copy(matrix, outputs, code.add(slab, lead), free); });
    warp.commitCopies();
    Value last = code.i32(slabs.count - 1);
    code.ifThen(code.equal(slab, last), ahead);
    if (loadsAhead)
      sums.append(
          loadInputs(slabs, buffers, input,
                     code.binary<arith::MinUIOp>(code.add(slab, 1), last)));
    accumulate(inputs, addressOf(slot), slabs.count == 1,
               MutableArrayRef(sums).take_front(numSums));
    return sums;
  };
  carried = code.repeat(code.i32(slabs.count), carried, multiplySlab);

  SmallVector<Fragment> chunk(tiles);
  for (size_t at = 0; at < numSums; ++at)
    chunk[at / 4 % tiles].push_back(carried[at]);
  return chunk;
}
