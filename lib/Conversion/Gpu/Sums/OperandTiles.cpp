// Brings the vectors of a block's items to shared memory, to be summed there.
//
// What a warp has computed, it stores. What an earlier launch has stored in
// `f16` has the same form already, and is copied ahead into a pipeline buffer.

#include "BlockSumEmitter.h"

#include "../GpuEmitter.h"

#include "phasec/Analysis/Matrices.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// For one item: a tile of eight columns, and a block of two tiles.
static constexpr int64_t tileBytes = 16, operandBlockBytes = 2 * tileBytes;

static int64_t blocksOf(Value vector) {
  return vector ? llvm::divideCeil(phase::sizeOf(vector.getType()), 16) : 0;
}

/// The blocks at the start of a vector that are the item's row in a tensor.
static StoredBlocks storedBlocksOf(Value vector, tile::KernelOp kernel) {
  if (!vector)
    return {};
  Operation *op = withoutWidening(vector).getDefiningOp();
  if (auto splice = dyn_cast_or_null<tile::SpliceOp>(op);
      splice && !splice.getOffsets()[0]) {
    StoredBlocks first = storedBlocksOf(splice.getInputs()[0], kernel);
    return {first.table, std::min(first.count, splice.getInputs().size() > 1
                                                   ? splice.getLengths()[0] / 16
                                                   : blocksOf(vector))};
  }
  auto read = dyn_cast_or_null<tile::ReadOp>(op);
  if (!read || read.getOffset() ||
      !llvm::equal(read.getIndices(), ValueRange{kernel.getIndex()}))
    return {};
  // A stored row may have zeros after the vector.
  int64_t size =
      phase::sizeOf(phase::rowType(phase::contentsOf(read.getTable())));
  if (!phase::tensorOf(read.getTable()).getColumnar() || size % 8 ||
      read.getType().getElementType() != phase::narrowType(kernel))
    return {};
  return {read.getTable(), std::min(size / 16, blocksOf(vector))};
}

/// Whether it begins with columns that are only loaded.
static bool isLoaded(Value vector) {
  Operation *op = withoutWidening(vector).getDefiningOp();
  return isa_and_present<tile::ReadOp>(op) ||
         (isa_and_present<tile::SpliceOp>(op) && isLoaded(op->getOperand(0)));
}

void BlockSumEmitter::planPipeline() {
  int64_t items = width * schedule.getWarps(), slotBlocks = 0, otherBlocks = 0;
  SmallVector<PipelineBuffer::Part> parts;
  kernel.walk([&](tile::BlockSumOp op) {
    BlockSum sum = BlockSum::of(op);
    PipelineBuffer::Part part{op};
    if (op->getParentOp() == kernel)
      part = {op, storedBlocksOf(sum.rows, kernel),
              storedBlocksOf(sum.columns, kernel)};
    part.rows.count /= slices;
    int64_t stored = part.rows.count + part.columns.count;
    slotBlocks = std::max(slotBlocks, stored);
    otherBlocks = std::max(otherBlocks, blocksOf(sum.rows) / slices +
                                            blocksOf(sum.columns) - stored);
    if (stored)
      parts.push_back(part);
  });
  // Copies are awaited in order, so there can be only one stream. Beside
  // products, a copy spares the registers that would keep a wide input.
  if (parts.empty() || emitter.weights->streams() ||
      (analysis::bytesOfMatrices(kernel) && slotBlocks < 8))
    return;
  int64_t start = operandsStart + otherBlocks * operandBlockBytes * items;
  int64_t slotBytes = slotBlocks * operandBlockBytes * items;
  int64_t slots =
      std::min(schedule.getDepth(),
               (emitter.machine.sharedForEachOf(schedule.getBlocks()) - start) /
                   slotBytes);
  if (slots >= 2)
    pipeline = {parts, start, slotBytes, slots};
}

/// Starts to copy the part that is `ahead` places after the first one of the
/// items from `first` on.
void BlockSumEmitter::request(int64_t ahead, Value first, Value slot) {
  const PipelineBuffer::Part &part =
      pipeline.parts[ahead % pipeline.parts.size()];
  int64_t items = width * schedule.getWarps();
  Type byte = code.builder.getI8Type();
  Value row =
      code.add(code.add(first, code.rem(warp.thread, items)),
               code.mul(emitter.roundItems, ahead / pipeline.parts.size()));
  Value present = code.less(row, emitter.numItems);
  Value tile = code.div(warp.thread, items);
  Value to = code.advance(
      emitter.sharedMemory(pipeline.start, pipeline.slots * pipeline.slotBytes),
      byte,
      code.add(code.mul(slot, pipeline.slotBytes),
               code.mul(warp.thread, tileBytes)));
  int64_t step = tileBytes * items * emitter.lanesPerItem, copies = 0;
  for (const StoredBlocks *stored : {&part.rows, &part.columns}) {
    if (!stored->count)
      continue;
    Value column = code.mul(tile, 8);
    if (stored == &part.rows && slices > 1)
      column = code.add(column, code.mul(slice, 16 * stored->count));
    VectorAccess run =
        emitter.runAt(emitter.placeAt(stored->table, row), column, 8);
    Value from = emitter.addressOf(run, run.place.start);
    for (int64_t each = 0; each < 2 * stored->count;
         each += emitter.lanesPerItem)
      warp.copyAsync(to, step * copies++, from,
                     each * tileBytes * run.place.panel, present);
  }
  warp.commitCopies();
  code.ifThen(code.negate(present), [&] {
    code.forRange(copies, [&](Value each) {
      code.store(code.zero(VectorType::get(4, code.builder.getI32Type())),
                 code.advance(to, byte, code.mul(each, step)));
    });
  });
}

void BlockSumEmitter::finish() {
  // Another slice may follow, and fill the pipeline buffer again.
  if (!pipeline.parts.empty())
    warp.awaitCopies(0);
}

void BlockSumEmitter::begin(int64_t offset, Value first) {
  operandsStart = offset;
  planPipeline();
  if (pipeline.parts.empty())
    return;
  pipeline.current = code.variable(code.i32(pipeline.slots - 1));
  for (int64_t slot = 0; slot < pipeline.slots - 1; ++slot)
    request(slot, first, code.i32(slot));
}

Value BlockSumEmitter::rowInOperand(const OperandTile &operand, Value block,
                                    Value tile, Value item) {
  int64_t items = width * schedule.getWarps();
  Value start =
      code.i32(operand.offset - operand.copied * operandBlockBytes * items);
  if (operand.copied)
    start = operand.copied == operand.blocks
                ? operand.slot
                : code.select(code.less(block, operand.copied), operand.slot,
                              start);
  Value row =
      code.add(code.mul(code.add(code.mul(block, 2), tile), items), item);
  return code.advance(emitter.sharedMemory(0, 0), code.builder.getI8Type(),
                      code.add(start, code.mul(row, tileBytes)));
}

Fragment BlockSumEmitter::pairsOfSlice(Value vector, int64_t tile) {
  FragmentEmitter &fragments = emitter.fragments;
  if (slices == 1)
    return fragments.pairsOf(vector, tile);
  auto read = withoutWidening(vector).getDefiningOp<tile::ReadOp>();
  int64_t size = phase::sizeOf(vector.getType()) / slices;
  Fragment words =
      fragments.readWords(read,
                          {code.mul(slice, size), size * (slices - 1), size,
                           static_cast<int64_t>(read.getOffset())},
                          tile);
  Type element = read.getType().getElementType();
  return wordType(element) == warp.half
             ? words
             : fragments.round(fragments.widen(words, element), warp.half);
}

int64_t BlockSumEmitter::store(const OperandTile &operand,
                               function_ref<Fragment(int64_t)> pairsOf) {
  int64_t step = tileBytes * width * schedule.getWarps();
  int64_t tiles = 2 * (operand.blocks - operand.copied);
  Type byte = code.builder.getI8Type();
  auto at = [&](Value item, Value bytes, int64_t tile) {
    item = code.add(code.mul(warp.index, width), item);
    Value start =
        code.advance(emitter.sharedMemory(operand.offset, tiles * step), byte,
                     code.add(code.mul(item, tileBytes), bytes));
    return code.advance(start, byte, code.i32(tile * step));
  };
  for (int64_t tile = 0; tile < tiles; tile += 2) {
    Fragment both[] = {pairsOf(2 * operand.copied + tile),
                       pairsOf(2 * operand.copied + tile + 1)};
    for (int64_t row = 0; row < emitter.rows.count; row += 2) {
      SmallVector<Value, 4> pairs{both[0][row], both[0][row + 1], both[1][row],
                                  both[1][row + 1]};
      if (warp.storesBlocks()) {
        warp.storeBlocks(at(code.add(code.rem(warp.lane, 16), 8 * row),
                            code.mul(code.div(warp.lane, 16), step), tile),
                         pairs);
        continue;
      }
      for (auto [each, pair] : llvm::enumerate(pairs))
        code.store(pair,
                   at(emitter.rows.itemOfRow(row + each % 2),
                      code.mul(emitter.rows.columnOf(0), 2), tile + each / 2));
    }
  }
  return operand.offset + tiles * step;
}

/// An item that is not running may have stored anything.
void BlockSumEmitter::clearIdleRows(int64_t start, int64_t end) {
  int64_t step = tileBytes * width * schedule.getWarps();
  Value isIdle = code.negate(emitter.mask);
  code.unless(warp.any(isIdle), {}, [&] {
    warp.synchronize();
    code.ifThen(code.both(isIdle, emitter.isWriter()), [&] {
      Value own = code.div(warp.thread, emitter.lanesPerItem);
      code.forRange(
          code.add(code.mul(own, tileBytes), start), code.i32(end),
          code.i32(step), [&](Value offset) {
            code.store(code.zero(VectorType::get(4, code.builder.getI32Type())),
                       code.advance(emitter.sharedMemory(0, 0),
                                    code.builder.getI8Type(), offset));
          });
    });
    return SmallVector<Value>();
  });
}

/// Where a sum's operands can go while other warps still read the last one's.
std::optional<int64_t> BlockSumEmitter::placeBesideLast(Operation *op) {
  auto [last, start, end] = lastOperands;
  if (!last || !pipeline.parts.empty() || last->getBlock() != op->getBlock() ||
      !last->isBeforeInBlock(op))
    return std::nullopt;
  int64_t bytes = operandBytes(op) * width * schedule.getWarps();
  if (operandsStart + bytes <= start)
    return operandsStart;
  // Each block takes a kilobyte besides.
  if (end + bytes <=
      emitter.machine.sharedPerBlock / schedule.getBlocks() - 1024)
    return end;
  return std::nullopt;
}

std::pair<OperandTile, OperandTile>
BlockSumEmitter::shareOperands(Operation *op, MutableArrayRef<Shares> shares) {
  // Other warps need not wait at the barrier for what this one still computes.
  // The rows of adjacent sums often come from the same values, which can then
  // go a tile at a time.
  BlockSum sum = BlockSum::of(op);
  SmallVector<Value> vectors;
  for (Operation *next = op; isa<tile::BlockSumOp>(next);
       next = next->getNextNode())
    vectors.push_back(BlockSum::of(next).rows);
  auto round = [&](Value vector, int64_t tile) {
    if (!isLoaded(vector))
      emitter.fragments.pairsOf(vector, tile);
  };
  for (int64_t tile = 0; tile < tilesOf(sum.rows); ++tile)
    for (Value vector : vectors)
      round(vector, tile);
  for (int64_t tile = 0; sum.columns && tile < tilesOf(sum.columns); ++tile)
    round(sum.columns, tile);

  OperandTile left{.blocks = blocksOf(sum.rows) / slices};
  OperandTile right{.blocks = blocksOf(sum.columns)};
  const PipelineBuffer::Part *part =
      llvm::find_if(pipeline.parts, [&](const PipelineBuffer::Part &known) {
        return known.op == op;
      });
  bool hasNewShares =
      llvm::any_of(shares, [](const Shares &one) { return one.weight; });
  std::optional<int64_t> beside =
      hasNewShares ? std::nullopt : placeBesideLast(op);
  if (part == pipeline.parts.end()) {
    if (!beside)
      meet(shares);
  } else {
    // Past the barrier, this part has arrived and every warp has done with the
    // last.
    warp.awaitOwnCopies(pipeline.slots - 2);
    meet(shares);
    Value last = code.load(code.builder.getI32Type(), pipeline.current);
    Value slot =
        code.orZero(code.less(last, pipeline.slots - 1), code.add(last, 1));
    code.store(slot, pipeline.current);
    request(part - pipeline.parts.begin() + pipeline.slots - 1,
            emitter.firstOfBlock, last);
    left.copied = part->rows.count;
    right.copied = part->columns.count;
    left.slot = code.add(code.mul(slot, pipeline.slotBytes), pipeline.start);
    right.slot = code.add(left.slot, left.copied * operandBlockBytes * width *
                                         schedule.getWarps());
  }
  left.offset = beside.value_or(operandsStart);
  right.offset =
      store(left, [&](int64_t tile) { return pairsOfSlice(sum.rows, tile); });
  int64_t end = store(right, [&](int64_t tile) {
    return emitter.fragments.pairsOf(sum.columns, tile);
  });
  lastOperands = {op, left.offset, end};
  if (end > left.offset)
    clearIdleRows(left.offset, end);
  if (end > left.offset || hasNewShares)
    warp.synchronizeBlock();
  return {left, right};
}
