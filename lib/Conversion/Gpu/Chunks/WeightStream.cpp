// The products of a block-tiled kernel, and the stream of their weights.

#include "WeightStream.h"

#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A packed matrix is made of 8 by 8 blocks of `f16`, and copied in pieces.
static constexpr int64_t packedBlockBytes = 128, pieceBytes = 16;

/// A thread holds the inputs of a batch in so many registers at most.
static constexpr int64_t mostInputRegisters = 32;

/// The barrier and the copies of a slab cost about as much as so many steps.
static constexpr int64_t stepsPerBarrier = 2;

WeightStream::WeightStream(IrBuilder &code, Warp &warp,
                           tile::ScheduleAttr schedule, int64_t registers,
                           Value slots, WeightRing *ring)
    : code(code), warp(warp), schedule(schedule), slots(slots),
      slotBytes(llvm::alignDown(schedule.getStaged() / schedule.getDepth(),
                                packedBlockBytes)),
      numRows(schedule.getWidth() / 8),
      readsAhead(registers > 5 * mostInputRegisters), ring(ring) {
  code.atEntry([&] { current = code.variable(code.i32(0)); });
}

WeightStream::Slabs WeightStream::divide(const Matrix &matrix,
                                         int64_t width) const {
  auto cost = [](Slabs slabs) {
    return slabs.batches * (slabs.steps + 1) + slabs.count() * stepsPerBarrier;
  };
  std::optional<Slabs> best;
  for (int64_t steps = 1;
       steps == 1 || (2 * numRows * steps <= mostInputRegisters &&
                      32 * width * steps <= slotBytes);
       steps *= 2) {
    Slabs slabs{steps, 1, llvm::divideCeilSigned(matrix.inputTiles, 2 * steps)};
    while (slabs.together < slabs.batches &&
           64 * width * steps * slabs.together <= slotBytes)
      slabs.together *= 2;
    if (!best || cost(slabs) < cost(*best))
      best = slabs;
  }
  return *best;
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
  int64_t perBatch = 2 * slabs.steps * packedBlockBytes / pieceBytes;
  int64_t perTile = slabs.together * perBatch, used = slabs.batches * perBatch;
  int64_t stride = matrix.inputTiles * packedBlockBytes;
  // So many threads copy the pieces of one tile of outputs.
  int64_t along = std::gcd(perTile, threads), together = threads / along;
  Value own = code.div(warp.thread, along);
  Value tile =
      code.add(code.add(code.div(outputs.base, 8), outputs.offset / 8), own);
  Value to = code.advance(
      addressOf(slot), byte,
      code.mul(code.add(warp.thread, code.mul(own, perTile - along)),
               pieceBytes));
  bool isWhole = matrix.outputTiles % outputs.tiles() == 0 &&
                 outputs.offset % outputs.width == 0;

  for (int64_t start = 0; start < std::min(perTile, used); start += along) {
    Value piece = code.add(code.add(code.mul(slab, perTile), start),
                           code.rem(warp.thread, along));
    int64_t end = (slabs.count() - 1) * perTile + start + along;
    Value isUsed = end > used ? code.less(piece, used) : code.boolean(true);
    // Past the last inputs, which meet zeros, any finite weights will do.
    if (end * pieceBytes > stride)
      piece =
          code.binary<arith::MinUIOp>(piece, code.i32(stride / pieceBytes - 1));
    Value from = code.advance(
        matrix.pointer, byte,
        code.add(code.mul(tile, stride), code.mul(piece, pieceBytes)));
    for (int64_t first = 0; first < outputs.tiles(); first += together) {
      Value wanted = isUsed;
      if (first + together > outputs.tiles())
        wanted = code.both(wanted, code.less(own, outputs.tiles() - first));
      if (!isWhole)
        wanted = code.both(
            wanted, code.less(code.add(tile, first), matrix.outputTiles));
      warp.copyAsync(to, (first * perTile + start) * pieceBytes, from,
                     first * stride, wanted);
    }
  }
}

// Each copier takes some of the chunk's tiles of outputs.
void WeightStream::fillRing(const Matrix &matrix, const ChunkColumns &outputs) {
  int64_t copiers = ring->fillers;
  Type byte = code.builder.getI8Type();
  Slabs slabs = divide(matrix, outputs.width);
  int64_t pitch = 2 * slabs.steps * slabs.together * packedBlockBytes;
  int64_t stride = matrix.inputTiles * packedBlockBytes;
  Value end = code.i32(matrix.outputTiles), tiles = code.i32(outputs.tiles());
  Value first = code.add(code.div(outputs.base, 8), outputs.offset / 8);
  if (!outputs.isInside(outputs.tiles() - 1, 8 * matrix.outputTiles))
    tiles = code.binary<arith::MinUIOp>(
        code.sub(end, code.binary<arith::MinUIOp>(first, end)), tiles);
  Value ownTiles =
      code.div(code.sub(code.add(tiles, copiers - 1), ring->own), copiers);

  auto fillSlot = [&](Value offset) {
    Value slot = addressOf(ring->claimSlot(code.mul(ownTiles, pitch)));
    Value bytes = code.i32(pitch);
    if (stride % pitch)
      bytes = code.binary<arith::MinUIOp>(bytes,
                                          code.sub(code.i32(stride), offset));
    auto copyTile = [&](Value tile) {
      Value to = code.advance(slot, byte, code.mul(tile, pitch));
      Value row = code.advance(matrix.pointer, byte,
                               code.mul(code.add(first, tile), stride));
      ring->copy(to, code.advance(row, byte, offset), bytes);
      // Past the last inputs, which meet zeros, any finite weights will do.
      if (stride % pitch)
        ring->copy(code.advance(to, byte, bytes), row,
                   code.sub(code.i32(pitch), bytes));
    };
    code.forRange(ring->own, tiles, code.i32(copiers), copyTile,
                  IrBuilder::rolled);
  };
  code.forRange(code.i32(0), code.i32(stride), code.i32(pitch), fillSlot,
                IrBuilder::rolled);
}

// Each slot ahead gets a commit, with or without copies, so that a wait always
// leaves the same number pending.
void WeightStream::request(const Matrix &matrix, const ChunkColumns &outputs) {
  if (ring)
    return;
  Value slot = code.load(code.builder.getI32Type(), current);
  for (int64_t slab = 0; slab < schedule.getDepth() - 1; ++slab) {
    slot = slotAfter(slot);
    if (slab < divide(matrix, outputs.width).count())
      copy(matrix, outputs, code.i32(slab), slot);
    warp.commitCopies();
  }
}

/// For each tile, a pair for each row.
SmallVector<Value> WeightStream::loadInputs(Slabs slabs, Buffers &buffers,
                                            Value input, Value batch) {
  int64_t width = 16 * slabs.steps;
  return buffers.loadOperands(
      input, {code.mul(batch, width), (slabs.batches - 1) * width, width});
}

// Inputs from beyond the multiprocessor take about as long as a batch does.
SmallVector<Value> WeightStream::roomForEarly(const Product &product) {
  tile::Memory memory =
      cast<tile::BufferType>(product.input.getType()).getMemory();
  if (!readsAhead ||
      (memory != tile::Memory::Stack && memory != tile::Memory::Tensor))
    return {};
  SmallVector<Value> room(2 * numRows *
                          divide(product.matrix, product.outputs.width).steps);
  for (Value &pair : room)
    pair = code.allocate(VectorType::get(2, warp.half));
  return room;
}

void WeightStream::loadEarly(const Product &product, Buffers &buffers,
                             Value batch, ArrayRef<Value> room) {
  Slabs slabs = divide(product.matrix, product.outputs.width);
  for (auto [pair, place] :
       llvm::zip_equal(loadInputs(slabs, buffers, product.input, batch), room))
    code.store(pair, place);
}

/// Makes zeros of the inputs past the buffer's size.
void WeightStream::dropPadding(Slabs slabs, Value input, Value batch,
                               MutableArrayRef<Value> pairs) {
  int64_t width = 16 * slabs.steps;
  int64_t size = cast<tile::BufferType>(input.getType()).getSize();
  ChunkColumns columns{code.mul(batch, width), (slabs.batches - 1) * width,
                       width};
  for (int64_t tile = 0; tile < columns.tiles(); ++tile) {
    if (columns.isInside(tile, size))
      continue;
    Value kept = code.orZero(code.less(batch, slabs.batches - 1), code.i32(-1));
    if (columns.last + 8 * tile < size)
      kept = code.add(
          code.orZero(columns.has(code, warp, tile, 0, size), code.i32(0xffff)),
          code.orZero(columns.has(code, warp, tile, 1, size),
                      code.i32(-0x10000)));
    for (Value &pair : pairs.slice(tile * numRows, numRows))
      pair = code.fold<LLVM::BitcastOp>(
          pair.getType(),
          code.binary<arith::AndIOp>(
              code.fold<LLVM::BitcastOp>(kept.getType(), pair), kept));
  }
}

/// The sums are for sixteen items at a time, and four for each tile.
void WeightStream::accumulate(Slabs slabs, ArrayRef<Value> inputs,
                              Value weights, MutableArrayRef<Value> sums,
                              function_ref<void()> meanwhile) {
  int64_t steps = slabs.steps;
  int64_t stride = 2 * steps * slabs.together * packedBlockBytes;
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
      llvm::copy(
          warp.multiplyGroup(operands, weights, tiles,
                             slabs.batches == 1 ? ArrayRef<Value>() : own,
                             {.alongOutputs = stride},
                             row ? function_ref<void()>() : meanwhile),
          own.begin());
    }
    return;
  }
  meanwhile();
  // A lane names a row of one of four blocks.
  Type byte = code.builder.getI8Type();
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

SmallVector<Fragment> WeightStream::multiply(const Product &product,
                                             const std::optional<Product> &next,
                                             Buffers &buffers,
                                             function_ref<void()> ahead) {
  const auto &[matrix, outputs, input, reusesSlab] = product;
  Slabs slabs = divide(matrix, outputs.width);
  int64_t tiles = outputs.tiles(), lead = schedule.getDepth() - 1;
  size_t numSums = 2 * numRows * tiles;
  if (cast<tile::BufferType>(input.getType()).getMemory() ==
      tile::Memory::Shared)
    warp.synchronize();
  SmallVector<Value> early = std::exchange(earlyOfNext, {});
  if (early.empty() && !(early = roomForEarly(product)).empty())
    loadEarly(product, buffers, code.i32(0), early);
  // Two products share their room if they can, so it takes no more registers.
  if (next && (earlyOfNext = roomForEarly(*next)).size() == early.size())
    earlyOfNext = early;

  auto multiplyBatch = [&](Value batch, SmallVector<Value> sums) {
    SmallVector<Value> inputs = llvm::map_to_vector(early, [&](Value pair) {
      return code.load(VectorType::get(2, warp.half), pair);
    });
    if (early.empty())
      inputs = loadInputs(slabs, buffers, input, batch);
    dropPadding(slabs, input, batch, inputs);

    Value slab = code.div(batch, slabs.together);
    Value within = code.rem(batch, slabs.together);
    Value isFirst = code.equal(within, code.i32(0));
    Value free = code.load(batch.getType(), current);
    Value slot = free;
    if (ring) {
      if (!reusesSlab)
        code.ifThen(isFirst, [&] { ring->advance(); });
    } else if (!reusesSlab) {
      // Past the barrier, this slab has arrived and every warp has done with
      // the last.
      code.ifThen(isFirst, [&] { warp.awaitCopies(lead - 1); });
      slot = code.select(isFirst, slotAfter(free), free);
      code.store(slot, current);
    }

    auto meanwhile = [&] {
      Value isLast = code.equal(batch, code.i32(slabs.batches - 1));
      if (!early.empty() && slabs.batches > 1)
        code.ifThen(code.negate(isLast), [&] {
          loadEarly(product, buffers, code.add(batch, 1), early);
        });
      if (!earlyOfNext.empty())
        code.ifThen(isLast, [&] {
          loadEarly(*next, buffers, code.i32(0), earlyOfNext);
        });
      code.ifThen(isFirst, [&] {
        if (reusesSlab)
          return ahead();
        if (!ring) {
          if (slabs.count() > lead)
            code.ifThen(code.less(slab, slabs.count() - lead), [&] {
              copy(matrix, outputs, code.add(slab, lead), free);
            });
          warp.commitCopies();
        }
        code.ifThen(code.equal(slab, code.i32(slabs.count() - 1)), ahead);
      });
    };
    Value weights = code.advance(
        addressOf(ring ? ring->currentSlot() : slot), code.builder.getI8Type(),
        code.mul(within, 2 * slabs.steps * packedBlockBytes));
    accumulate(slabs, inputs, weights, sums, meanwhile);
    if (ring && !(next && next->reusesSlab)) {
      Value endsSlab = code.equal(within, code.i32(slabs.together - 1));
      if (slabs.batches % slabs.together)
        endsSlab = code.binary<arith::OrIOp>(
            endsSlab, code.equal(batch, code.i32(slabs.batches - 1)));
      code.ifThen(endsSlab, [&] { ring->release(); });
    }
    return sums;
  };
  SmallVector<Value> carried =
      code.repeat(code.i32(slabs.batches),
                  SmallVector<Value>(numSums, code.f32(0)), multiplyBatch);

  SmallVector<Fragment> chunk(tiles);
  for (size_t at = 0; at < numSums; ++at)
    chunk[at / 4 % tiles].push_back(carried[at]);
  return chunk;
}
