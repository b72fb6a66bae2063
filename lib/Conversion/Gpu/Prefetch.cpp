// Brings global memory to the second-level cache before it is needed.

#include "GpuEmitter.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// What one request brings.
static constexpr int64_t prefetchBytes = 64;

/// More would take too many registers.
static constexpr size_t mostHeldScalars = 8;

static int64_t constantTermOf(Value sum) {
  if (auto add = sum.getDefiningOp<arith::AddIOp>())
    return constantTermOf(add.getLhs()) + constantTermOf(add.getRhs());
  return IrBuilder::asInteger(sum).value_or(0);
}

// Few warps fit beside a large product, too few to hide the latency of memory,
// and an update in place waits for one read before it makes the others. So each
// lane asks early for a share of what its next item will read.
void GpuEmitter::prefetch(const Address &place, int64_t size) {
  // The items of a kernel that streams its weights read so much that the next
  // ones' rows would not stay in the cache.
  bool pays = weights ? !weights->streams() : !place.readOnly;
  if (!pays || !item || place.bits || !isTopLevel() ||
      IrBuilder::isConstant(place.start) ||
      !rows.followsFromItem(place.start) || !rows.followsFromItem(place.valid))
    return;
  int64_t line = 8 * prefetchBytes / place.storage.getIntOrFloatBitWidth();
  // A request costs as much as a read that misses, so a row that is read an
  // element at a time asks once for each line.
  std::optional<int64_t> offset = place.panel
                                      ? IrBuilder::asInteger(place.first)
                                      : constantTermOf(place.start) / line;
  if (offset && !prefetched.insert({place.base, *offset, size}).second)
    return;
  int64_t step = place.panel ? place.word : line;
  int64_t sharers = std::min(machine.subgroupWidth, lanesPerItem * line / step);
  Value start = code.orZero(rows.forItem(place.valid, nextItem),
                            rows.forItem(place.start, nextItem));
  for (int64_t first = 0; first < size; first += sharers * step) {
    Value position = code.binary<arith::MinUIOp>(
        code.add(code.mul(code.rem(warp.lane, sharers), step), first),
        code.i32(size - 1));
    warp.prefetch(addressOf(runAt(place, position, 1), start));
  }
}

// A layer's product is over before its mask would have come from memory.
void GpuEmitter::prefetchNextBits(tile::ReadOp read) {
  auto readsOwnBits = [&](Operation *op) {
    auto each = dyn_cast<tile::ReadOp>(op);
    return each && tile::holdsBits(each.getTable()) &&
           llvm::equal(each.getIndices(), ValueRange(kernel.getIndex()));
  };
  if (!weights || !weights->streams() || !isTopLevel() || !readsOwnBits(read))
    return;
  Operation *next = read->getNextNode();
  while (next && !readsOwnBits(next))
    next = next->getNextNode();
  if (!next)
    return;
  Address place = placeAt(next->getOperand(0), item);
  Value start = code.orZero(code.both(mask, place.valid), place.start);
  for (int64_t first = 0;
       32 * first < phase::sizeOf(next->getResult(0).getType());
       first += place.word)
    warp.prefetch(addressOf(wordOfBits(place, code.i32(first)), start));
}

// The units of a chain of layers would miss the cache one after the other. A
// few are read now, and LLVM then takes their products out of the loop.
void GpuEmitter::warmScalars() {
  llvm::MapVector<Value, Value> handles;
  kernel.getBody()->walk([&](phase::TableOp table) {
    if (phase::contentsOf(table).getRank() == 0)
      handles[pointerOf(table)] = table;
  });
  for (auto [pointer, handle] : handles)
    if (Address place = placeAt(handle, {});
        handles.size() <= mostHeldScalars && place.readOnly)
      warp.keep(loadIf(runAt(place, code.i32(0), 1), code.boolean(true))[0]);
    else
      warp.prefetch(pointer);
}

/// How often an item runs an op, as far as loops of known length say.
static double timesOf(Operation *op) {
  double times = 1;
  while ((op = op->getParentOp()))
    if (isa<phase::MapOp, phase::ScanOp>(op))
      times *= IrBuilder::asInteger(op->getOperand(0)).value_or(1);
  return times;
}

// Memory gives a table in order several times faster than in the pieces that
// adds miss. Passes are taken to go through it in order too. Reads do not hold
// each other up as adds do, and gain nothing.
void GpuEmitter::warmTables(int64_t number) {
  struct Use {
    Value handle;
    double times = 0;
  };
  llvm::MapVector<Operation *, Use> uses;
  kernel.walk([&](Operation *op) {
    auto add = dyn_cast<phase::ScatterOp>(op);
    if (!add || add.getCombine() != phase::Combine::Add ||
        !phase::contentsOf(add.getSink()).hasStaticShape())
      return;
    Use &use = uses[phase::tensorOf(add.getSink())];
    use = {add.getSink(), use.times + timesOf(op)};
  });
  int64_t passes = schedule.getPasses(),
          threads = machine.subgroupWidth * schedule.getWarps();
  for (const Use &use : llvm::make_second_range(uses)) {
    RankedTensorType contents = phase::contentsOf(use.handle);
    int64_t bands = phase::tensorOf(use.handle).getBands().value_or(0);
    int64_t bytes = contents.getNumElements() *
                    (bands ? 8 * bands : contents.getElementTypeBitWidth() / 8);
    // A smaller table is soon in the cache anyway, and of a larger one than the
    // cache keeps, the first part would be gone before its use.
    int64_t cached = machine.cachedTableBytes();
    if (use.times < 8 || bytes < cached / 8 || bytes > cached * passes)
      continue;
    // Items must be enough to touch most of it.
    int64_t pieces = bytes / prefetchBytes;
    code.ifThen(code.less(code.i32(16 * pieces / use.times), numItems), [&] {
      Value first = code.add(code.mul(warp.block, threads), warp.thread);
      code.forRange(code.add(first, pieces * number / passes),
                    code.i32(pieces * (number + 1) / passes),
                    code.mul(warp.blocks, threads), [&](Value piece) {
                      warp.prefetch(code.advance(
                          pointerOf(use.handle), code.builder.getI8Type(),
                          code.mul(piece, prefetchBytes)));
                    });
    });
  }
}
