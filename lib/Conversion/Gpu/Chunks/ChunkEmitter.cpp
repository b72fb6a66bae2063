// Emits the loops of a block-tiled kernel, and the ops on its buffers.

#include "ChunkEmitter.h"

#include "../GpuEmitter.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::sizeOf;

/// The weights' slots come first, and then the buffers and the vectors.
static int64_t startOfVectors(tile::KernelOp kernel) {
  return llvm::alignTo(
      Buffers::sharedBytes(kernel) + kernel.getScheduleAttr().getStaged(), 16);
}

int64_t ChunkEmitter::sharedBytes(tile::KernelOp kernel,
                                  const TargetInfo &machine, int64_t taken) {
  int64_t room =
      machine.sharedForEachOf(kernel.getScheduleAttr().getBlocks()) - taken;
  int64_t start = startOfVectors(kernel);
  return start + SharedVectors::bytesFor(kernel, room - start);
}

static Value sharedAt(IrBuilder &code, Value shared, int64_t offset) {
  code.atEntry([&] {
    shared = code.advance(shared, code.builder.getI8Type(), code.i32(offset));
  });
  return shared;
}

ChunkEmitter::ChunkEmitter(GpuEmitter &items, Value shared, int64_t bytes)
    : items(items), code(items.code), warp(items.warp),
      fragments(items.fragments), numRows(items.rows.count),
      buffers(code, warp, items.kernel,
              sharedAt(code, shared, items.schedule.getStaged())),
      stream(code, warp, items.schedule,
             transforms::countRegisters(items.kernel, items.machine), shared,
             items.ring ? &*items.ring : nullptr),
      vectors(code, warp, items.kernel, items.constants,
              sharedAt(code, shared, startOfVectors(items.kernel)),
              bytes - startOfVectors(items.kernel),
              [&](Value table) { return items.pointerOf(table); }) {}

bool ChunkEmitter::emit(Operation *op) {
  if (op->getNumResults() == 1 && tile::isChunk(op->getResult(0).getType())) {
    unshifted.erase(op);
    if (isa<tile::MatmulOp>(op) ||
        llvm::any_of(op->getOperands(), [&](Value operand) {
          return afterProducts.contains(operand);
        }))
      afterProducts.insert(op->getResult(0));
  }
  if (tile::takesWholeChunk(op) && !tile::takesWholeChunk(op->getPrevNode()))
    computeInputs(op);
  bool isOwn = true;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](tile::AllocOp buffer) {
        // Other lanes may still be reading what was in its place.
        if (buffer.getType().getMemory() == tile::Memory::Shared)
          warp.synchronize();
      })
      .Case([&](tile::CopyInOp copy) { emitCopyIn(copy); })
      .Case([&](tile::CopyOutOp copy) { emitCopyOut(copy); })
      .Case([&](tile::AwaitOp) {
        warp.commitCopies();
        warp.awaitOwnCopies(0);
        warp.synchronize();
      })
      .Case([&](tile::ViewOp view) { emitView(view); })
      .Case([&](scf::ForOp loop) { emitLoop(loop); })
      .Case([&](tile::MatmulOp product) { emitMatmul(product); })
      .Case([&](tile::RequestOp request) { emitRequest(request); })
      .Case([&](tile::StoreOp store) { emitStore(store); })
      .Case([&](tile::PackOp pack) { emitPack(pack); })
      .Default([&](Operation *) { isOwn = false; });
  return isOwn;
}

WeightStream::Matrix ChunkEmitter::matrixOf(Value table) {
  return WeightStream::Matrix::of(table, items.pointerOf(table));
}

// The body runs at least once, so what it makes can be used after the loop.
void ChunkEmitter::emitLoop(scf::ForOp loop) {
  SmallVector<Value> initial;
  for (Value scalar : loop.getInitArgs())
    initial.append(fragments.rowsOf(scalar, loop));
  auto bindRows = [&](ValueRange scalars, ArrayRef<Value> rows) {
    for (auto [which, scalar] : llvm::enumerate(scalars))
      fragments.bindRows(scalar, rows.slice(which * numRows, numRows));
  };
  SmallVector<Value> last = code.repeat(
      code.i32(tile::tripsOf(loop)), initial,
      [&](Value done, SmallVector<Value> carried) {
        items.bind(
            loop.getInductionVar(),
            Array::of(code.mul(done, *getConstantIntValue(loop.getStep()))));
        bindRows(loop.getRegionIterArgs(), carried);
        for (Operation &op : loop.getBody()->without_terminator()) {
          code.loc = op.getLoc();
          items.emitOp(&op);
        }
        carried.clear();
        for (Value scalar : loop.getYieldedValues())
          carried.append(fragments.rowsOf(scalar, loop));
        return carried;
      });
  bindRows(loop.getResults(), last);
}

void ChunkEmitter::computeTogether(ArrayRef<Value> all, ArrayRef<Value> bits) {
  int64_t tiles = 0;
  for (Value chunk : llvm::concat<const Value>(all, bits))
    tiles = sizeOf(chunk.getType()) / 8;
  for (int64_t tile = 0; tile < tiles; ++tile) {
    for (Value chunk : all)
      for (Value element : fragments.tileOf(chunk, tile))
        if (!IrBuilder::isConstant(element))
          warp.keep(element);
    for (Value conditions : bits)
      fragments.collectBits(conditions, tile);
  }
}

/// For the ops from `first` on that take whole chunks. What those share then
/// needs no more than a tile's registers.
void ChunkEmitter::computeInputs(Operation *first) {
  SetVector<Value> floats, bits;
  for (Operation *op = first; tile::takesWholeChunk(op);
       op = op->getNextNode()) {
    Value chunk = tile::chunkTakenBy(op);
    if (tile::writesBits(op))
      bits.insert(chunk);
    else if (getElementTypeOrSelf(chunk).isF32())
      floats.insert(chunk);
  }
  if (isa<scf::ForOp>(first->getParentOp()) && floats.size() + bits.size() > 1)
    computeTogether(floats.getArrayRef(), bits.getArrayRef());
}

void ChunkEmitter::emitMatmul(tile::MatmulOp op) {
  // What earlier products lead to is finished first, which frees their sums.
  // What is still to be read has the time of this product to reach the cache.
  SmallVector<Value> waiting;
  for (Operation &earlier :
       llvm::make_range(op->getBlock()->begin(), op->getIterator()))
    if (earlier.getNumResults() == 1 &&
        afterProducts.contains(earlier.getResult(0)) &&
        llvm::any_of(earlier.getUsers(), [&](Operation *user) {
          return op->isBeforeInBlock(user);
        }))
      waiting.push_back(earlier.getResult(0));
  computeTogether(waiting);
  if (*op->getBlock()->getOps<tile::MatmulOp>().begin() == op)
    for (auto read : op->getBlock()->getOps<tile::ReadOp>())
      fragments.prefetch(read);

  code.loc = op.getLoc();
  auto describe = [&](tile::MatmulOp product) {
    return WeightStream::Product{
        matrixOf(product.getMatrix()),
        fragments.columnsOf(product.getColumn(), product.getType(),
                            product.getOffset()),
        product.getInput(), transforms::reusesWeights(product)};
  };
  std::optional<WeightStream::Product> next;
  for (Operation *later = op; !next && (later = later->getNextNode());)
    if (auto product = dyn_cast<tile::MatmulOp>(later))
      next = describe(product);
  SmallVector<Fragment> tiles =
      stream.multiply(describe(op), next, buffers, [&] {
        for (Operation &inner : op.getAhead().getOps())
          items.emitOp(&inner);
      });
  fragments.define(op, tiles);
}

void ChunkEmitter::emitRequest(tile::RequestOp op) {
  Value when = items.scalar(op.getWhen());
  if (IrBuilder::asInteger(when) == 0)
    return;
  code.ifThen(when, [&] {
    stream.request(matrixOf(op.getMatrix()),
                   {.base = items.scalar(op.getColumn()),
                    .width = static_cast<int64_t>(op.getWidth()),
                    .offset = static_cast<int64_t>(op.getOffset())});
  });
}

void ChunkEmitter::fillRing() {
  for (auto loop : items.kernel.getBody()->getOps<scf::ForOp>()) {
    auto products = llvm::filter_to_vector(
        loop.getOps<tile::MatmulOp>(), std::not_fn(transforms::reusesWeights));
    int64_t step = *getConstantIntValue(loop.getStep());
    auto fillTrip = [&](Value done, SmallVector<Value> none) {
      for (tile::MatmulOp product : products)
        stream.fillRing(matrixOf(product.getMatrix()),
                        {code.mul(done, step), (tile::tripsOf(loop) - 1) * step,
                         step, static_cast<int64_t>(product.getOffset())});
      return none;
    };
    if (!products.empty())
      code.repeat(code.i32(tile::tripsOf(loop)), {}, fillTrip);
  }
}

void ChunkEmitter::emitStore(tile::StoreOp op) {
  Value chunk = op.getValue();
  ChunkColumns columns = fragments.columnsOf(op.getColumn(), chunk.getType());
  int64_t size = op.getBuffer().getType().getSize();
  Type word = wordType(getElementTypeOrSelf(chunk));
  SmallVector<Fragment> tiles(columns.tiles());
  for (auto [tile, words] : llvm::enumerate(tiles)) {
    if (!tile::isHalf(chunk.getType()))
      for (Value element : fragments.tileOf(chunk, tile))
        words.push_back(items.toStorage(element, word));
    else if (columns.isInside(tile, size))
      words = fragments.pairsOf(chunk, tile, word);
    else
      words = fragments.round(
          fragments.paddedTileOf(chunk, columns, tile, size), word);
  }
  buffers.store(op.getBuffer(), columns, tiles);
}

void ChunkEmitter::emitPack(tile::PackOp op) {
  ChunkColumns columns = fragments.columnsOf(
      op.getColumn(), op.getValue().getType(), op.getOffset());
  int64_t size = op.getBuffer().getType().getSize();
  bool isPart = columns.last + columns.width < size;
  SmallVector<Fragment> tiles;
  for (int64_t tile = 0; tile < columns.tiles(); ++tile)
    tiles.push_back(fragments.paddedTileOf(op.getValue(), columns, tile, size));
  fragments.bindRows(op, buffers.pack(op, columns, isPart, tiles,
                                      fragments.rowsOf(op.getUnit(), op)));
}

void ChunkEmitter::emitView(tile::ViewOp op) {
  Fragment rows, valid;
  for (const Address &place : fragments.placesOf(op, op.getIndex())) {
    rows.push_back(code.add(code.div(place.start, 2), code.rem(warp.lane, 4)));
    valid.push_back(place.valid);
  }
  buffers.addView(op, items.pointerOf(op.getHandle()), rows, valid);
}

Fragment ChunkEmitter::tileOf(Operation *op, int64_t tile) {
  return llvm::TypeSwitch<Operation *, Fragment>(op)
      .Case([&](tile::LoadOp load) { return loadShifted(load, tile); })
      .Case([&](tile::LookupOp lookup) {
        return fragments.lookUp(vectors.of(lookup), lookup, lookup.getColumn(),
                                lookup.getOffset(), tile);
      })
      .Case([&](tile::ReadOp read) {
        std::optional<SharedVectors::Vector> vector = vectors.of(read);
        return vector ? fragments.lookUp(*vector, read, read.getColumn(),
                                         read.getOffset(), tile)
                      : Fragment();
      })
      .Case([&](tile::BeforeOp before) {
        ChunkColumns columns =
            fragments.columnsOf(before.getColumn(), before.getType());
        Fragment tests;
        for (int64_t at = 0; at < 2 * numRows; ++at)
          tests.push_back(
              columns.has(code, warp, tile, at % 2, before.getLimit()));
        return tests;
      })
      .Default(Fragment());
}

Fragment ChunkEmitter::pairsOf(Operation *op, int64_t tile) {
  auto load = dyn_cast<tile::LoadOp>(op);
  if (!load || load.getOffset() % 8)
    return {};
  return buffers.load(
      load.getBuffer(),
      fragments.columnsOf(load.getColumn(), load.getType(), load.getOffset()),
      tile);
}

Fragment ChunkEmitter::loadShifted(tile::LoadOp op, int64_t tile) {
  int64_t offset = op.getOffset(), shift = offset & 7;
  ChunkColumns columns =
      fragments.columnsOf(op.getColumn(), op.getType(), offset - shift);
  auto load = [&](int64_t which) {
    return fragments.widen(buffers.load(op.getBuffer(), columns, which),
                           op.getType().getElementType());
  };
  if (!shift)
    return load(tile);
  // No load passes a shuffle, so several are made before the first.
  constexpr int64_t together = 8;
  auto &loaded = unshifted[op];
  for (int64_t which = tile;
       which <=
       std::min<int64_t>(llvm::alignTo(tile + 1, together), columns.tiles());
       ++which)
    if (!loaded.contains(which))
      loaded[which] = load(which);
  // Each lane offers the element that the lane `lanes` before it wants.
  Fragment low = loaded[tile], high = loaded[tile + 1], shifted;
  Value own = code.rem(warp.lane, 4);
  for (int64_t at = 0; at < 2 * numRows; ++at) {
    int64_t lanes = (at % 2 + shift) / 2;
    int64_t from = at - at % 2 + (at + shift) % 2;
    Value offered = code.select(code.less(own, lanes), high[from], low[from]);
    Value source =
        code.add(code.sub(warp.lane, own), code.rem(code.add(own, lanes), 4));
    shifted.push_back(lanes % 4
                          ? warp.shuffle(ShuffleKind::Index, offered, source)
                          : offered);
  }
  return shifted;
}
