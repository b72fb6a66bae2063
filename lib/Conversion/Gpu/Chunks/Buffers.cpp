// Moves chunks to and from the buffers of a block-tiled kernel.

#include "Buffers.h"

#include "phasec/Dialect/Tile/Columns.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using tile::Memory;

/// The lanes that hold the same rows.
static constexpr int64_t lanesPerRow = 4;

static int64_t bytesPerItem(tile::KernelOp kernel, Memory memory) {
  int64_t bytes = 0;
  kernel.walk([&](tile::AllocOp buffer) {
    if (buffer.getType().getMemory() == memory)
      bytes = std::max<int64_t>(bytes, buffer.getStart() + buffer.getBytes());
  });
  return bytes;
}

/// Room for `bytes` of each row that a thread has a part of.
static Value allocateRows(IrBuilder &code, int64_t bytes, int64_t numRows) {
  return code.allocate(VectorType::get(4, code.builder.getI32Type()),
                       llvm::divideCeil(bytes * numRows / lanesPerRow, 16));
}

int64_t Buffers::sharedBytes(tile::KernelOp kernel) {
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  return bytesPerItem(kernel, Memory::Shared) * schedule.getWidth() *
         schedule.getWarps();
}

Buffers::Buffers(IrBuilder &code, Warp &warp, tile::KernelOp kernel,
                 Value shared)
    : code(code), warp(warp), numRows(kernel.getScheduleAttr().getWidth() / 8) {
  code.atEntry([&] {
    int64_t bytes = 8 * numRows * bytesPerItem(kernel, Memory::Shared);
    this->shared = code.advance(shared, code.builder.getI8Type(),
                                code.mul(warp.index, bytes));
  });
  if (int64_t bytes = bytesPerItem(kernel, Memory::Stack))
    stack = allocateRows(code, bytes, numRows);
}

void Buffers::addView(tile::ViewOp view, Value tensor, ArrayRef<Value> rows,
                      ArrayRef<Value> valid) {
  tile::BufferType type = view.getType();
  storages[view] = {.pieces = SmallVector<Value, 4>(rows),
                    .valid = SmallVector<Value, 4>(valid),
                    .tensor = tensor,
                    .words = 1,
                    .stride = 16 * tile::rowsPerPanel,
                    .tiles = llvm::divideCeilSigned(type.getSize(), 8),
                    .word =
                        VectorType::get(2, wordType(type.getElementType()))};
}

const Buffers::Storage &Buffers::storageOf(Value buffer) {
  auto [found, isNew] = storages.try_emplace(buffer);
  Storage &storage = found->second;
  if (!isNew)
    return storage;
  auto alloc = buffer.getDefiningOp<tile::AllocOp>();
  Type element = alloc.getType().getElementType();
  storage.word = wordType(element);
  if (tile::isHalf(element))
    storage.word = VectorType::get(2, storage.word);
  storage.words = tile::isHalf(element) ? numRows : 2 * numRows;
  storage.stride = 4 * storage.words;
  storage.tiles = alloc.getCapacity() / 8;
  Type byte = code.builder.getI8Type();
  int64_t start = alloc.getStart() * numRows / lanesPerRow;
  Memory memory = alloc.getType().getMemory();
  if (memory == Memory::Registers) {
    storage.pieces = {allocateRows(code, alloc.getBytes(), numRows)};
    return storage;
  }
  code.atEntry([&] {
    if (memory == Memory::Stack) {
      storage.pieces = {code.advance(stack, byte, code.i32(start))};
      return;
    }
    // The lanes' pieces lie side by side, so none meets another in a bank.
    auto ownPiece = [&](int64_t bytes) {
      return code.advance(startOf(buffer), byte, code.mul(warp.lane, bytes));
    };
    storage.words = tile::isHalf(element) ? 1 : 4;
    for (int64_t at = 0; at < storage.stride; at += 4 * storage.words)
      storage.pieces.push_back(code.advance(ownPiece(4 * storage.words), byte,
                                            code.i32(at * warpSize)));
    storage.stride *= warpSize;
    if (tile::isHalf(element))
      storage.blocks = ownPiece(16);
  });
  return storage;
}

Value Buffers::startOf(Value buffer) {
  int64_t start = buffer.getDefiningOp<tile::AllocOp>().getStart();
  return code.advance(shared, code.builder.getI8Type(),
                      code.i32(8 * numRows * start));
}

Value Buffers::addressOf(const Storage &storage, Value piece, Value tile,
                         int64_t further) {
  Type byte = code.builder.getI8Type();
  Value start =
      storage.tensor
          ? code.advance(storage.tensor, code.builder.getI32Type(),
                         code.add(piece, code.mul(tile, storage.stride / 4)))
          : code.advance(piece, byte, code.mul(tile, storage.stride));
  return code.advance(start, byte, code.i32(further * storage.stride));
}

Fragment Buffers::loadAt(const Storage &storage, Value tile, int64_t further) {
  Fragment words;
  for (Value piece : storage.pieces) {
    Value all =
        code.load(VectorType::get(storage.words, code.builder.getI32Type()),
                  addressOf(storage, piece, tile, further),
                  std::min<int64_t>(16, 4 * storage.words));
    for (int64_t at = 0; at < storage.words; ++at)
      words.push_back(
          code.fold<LLVM::BitcastOp>(storage.word, code.unpack(all, at)));
  }
  return words;
}

void Buffers::storeAt(const Storage &storage, const ChunkColumns &columns,
                      ArrayRef<Fragment> tiles) {
  Value first = code.div(columns.base, 8);
  if (storage.blocks && warp.storesBlocks() &&
      columns.isInside(columns.tiles() - 1, 8 * storage.tiles)) {
    for (int64_t tile = 0; tile < columns.tiles(); tile += 4 / numRows) {
      SmallVector<Value, 4> pairs;
      for (const Fragment &each : tiles.slice(tile, 4 / numRows))
        pairs.append(each);
      warp.storeBlocks(
          addressOf(storage, storage.blocks, first, columns.offset / 8 + tile),
          pairs);
    }
    return warp.synchronize();
  }
  auto storePiece = [&](size_t piece, int64_t tile) {
    int64_t further = columns.offset / 8 + tile;
    if (columns.isOutside(tile, 8 * storage.tiles))
      return;
    Fragment bits;
    for (Value word :
         ArrayRef(tiles[tile]).slice(piece * storage.words, storage.words))
      bits.push_back(
          code.fold<LLVM::BitcastOp>(code.builder.getI32Type(), word));
    code.ifThen(columns.isInside(tile, 8 * storage.tiles)
                    ? code.boolean(true)
                    : code.less(code.add(first, further), storage.tiles),
                [&] {
                  code.store(
                      code.pack(bits),
                      addressOf(storage, storage.pieces[piece], first, further),
                      std::min<int64_t>(16, 4 * storage.words));
                });
  };
  for (size_t piece = 0; piece < storage.pieces.size(); ++piece)
    code.ifThen(
        storage.valid.empty() ? code.boolean(true) : storage.valid[piece], [&] {
          for (size_t tile = 0; tile < tiles.size(); ++tile)
            storePiece(piece, tile);
        });
}

Fragment Buffers::load(Value buffer, const ChunkColumns &columns,
                       int64_t tile) {
  const Storage &storage = storageOf(buffer);
  if (columns.isOutside(tile, 8 * storage.tiles))
    return Fragment(storage.words * storage.pieces.size(),
                    code.zero(storage.word));
  Value first = code.div(columns.base, 8);
  int64_t further = columns.offset / 8 + tile;
  if (columns.isInside(tile, 8 * storage.tiles))
    return loadAt(storage, first, further);
  return loadAt(storage,
                code.binary<arith::MinUIOp>(code.add(first, further),
                                            code.i32(storage.tiles - 1)),
                0);
}

SmallVector<Value> Buffers::loadOperands(Value buffer,
                                         const ChunkColumns &columns) {
  const Storage &storage = storageOf(buffer);
  int64_t together = storage.blocks ? 4 / numRows : 1;
  SmallVector<Value> pairs;
  for (int64_t tile = 0; tile < columns.tiles(); tile += together) {
    if (!storage.blocks) {
      pairs.append(load(buffer, columns, tile));
      continue;
    }
    Value first = code.div(columns.base, 8);
    Value blocks = columns.isInside(tile, 8 * storage.tiles)
                       ? addressOf(storage, storage.blocks, first, tile)
                       : addressOf(storage, storage.blocks,
                                   code.binary<arith::MinUIOp>(
                                       code.add(first, tile),
                                       code.i32(storage.tiles - together)),
                                   0);
    pairs.append(warp.loadBlocks(blocks, /*transposed=*/false));
  }
  return pairs;
}

void Buffers::store(Value buffer, const ChunkColumns &columns,
                    ArrayRef<Fragment> tiles) {
  storeAt(storageOf(buffer), columns, tiles);
}

/// `unit`, or a larger one if `peak` is not below 2^`top` in that.
Value Buffers::unitFor(Value peak, Value unit, int64_t top, int64_t room) {
  using Is = arith::CmpFPredicate;
  Value exponent = code.div(
      code.convert<arith::BitcastOp>(peak, code.builder.getI32Type()), 1 << 23);
  Value larger = code.convert<arith::BitcastOp>(
      code.mul(code.binary<arith::MaxSIOp>(code.add(exponent, 1 - top + room),
                                           code.i32(1)),
               1 << 23),
      code.builder.getF32Type());
  // What is not finite must not make a unit so, for a select may yet drop it.
  Value any =
      code.select(code.compare(Is::OEQ, unit, code.f32(0)), code.f32(1), unit);
  larger = code.select(code.less(exponent, 255), larger, any);
  Value grows = code.both(
      code.compare(Is::OGT, peak, code.f32(0)),
      code.compare(Is::OGE, peak, code.mul(unit, code.f32(1 << top))));
  return code.select(grows, larger, unit);
}

/// Multiplies the columns that have been packed so far.
void Buffers::scaleDown(tile::PackOp op, Value column, ArrayRef<Value> ratios) {
  // A ratio may be too small for `f16` while its product is not.
  SmallVector<std::array<Value, 2>, 4> factors;
  for (Value ratio : ratios) {
    Value first = code.create<LLVM::MaxNumOp>(ratio, code.f32(0x1p-16));
    Value second =
        code.mul(ratio, tile::createInverse(code.builder, code.loc, first));
    factors.push_back({warp.round(first, first), warp.round(second, second)});
  }
  const Storage &storage = storageOf(op.getBuffer());
  auto loop = cast<scf::ForOp>(op->getParentOp());
  auto parts = llvm::to_vector(llvm::make_filter_range(
      op.getBuffer().getUsers(), llvm::IsaPred<tile::PackOp>));
  for (Operation *user : parts) {
    auto part = cast<tile::PackOp>(user);
    auto own = cast<scf::ForOp>(part->getParentOp());
    if (loop->isBeforeInBlock(own))
      continue;
    int64_t width = phase::sizeOf(part.getValue().getType());
    Value end = own != loop
                    ? code.i32(*getConstantIntValue(own.getUpperBound()))
                    : code.add(column, part->isBeforeInBlock(op) ? width : 0);
    // Several loads at once, since they may be from far away.
    int64_t together = std::min<int64_t>(width, 64);
    auto scale = [&](Value first) {
      ChunkColumns columns{first, 0, together,
                           static_cast<int64_t>(part.getOffset())};
      SmallVector<Fragment> tiles;
      for (int64_t tile = 0; tile < columns.tiles(); ++tile)
        tiles.push_back(load(op.getBuffer(), columns, tile));
      for (Fragment &pairs : tiles)
        for (auto [pair, factor] : llvm::zip_equal(pairs, factors))
          pair = warp.times(warp.times(pair, factor[0]), factor[1]);
      storeAt(storage, columns, tiles);
    };
    if (IrBuilder::asInteger(end) != 0)
      code.forRange(code.i32(0), end, code.i32(together), scale,
                    IrBuilder::rolled);
  }
}

Fragment Buffers::pack(tile::PackOp op, const ChunkColumns &columns,
                       bool isPart, ArrayRef<Fragment> tiles,
                       ArrayRef<Value> units) {
  bool hasOthers = columns.last || isPart;
  Fragment next, inverses, ratios;
  Value hasShrunk = code.boolean(false);
  for (auto [row, unit] : llvm::enumerate(units)) {
    Value peaks[] = {code.f32(0), code.f32(0)};
    for (const Fragment &tile : tiles)
      for (int64_t side : {0, 1})
        peaks[side] = code.create<LLVM::MaxNumOp>(
            peaks[side], code.create<LLVM::FAbsOp>(tile[2 * row + side]));
    Value peak = code.create<LLVM::MaxNumOp>(peaks[0], peaks[1]);
    for (int64_t reach = 1; reach < lanesPerRow; reach *= 2)
      peak = code.create<LLVM::MaxNumOp>(
          peak, warp.shuffle(ShuffleKind::Xor, peak, code.i32(reach)));
    next.push_back(
        unitFor(peak, unit, op.getTop(), hasOthers ? tile::packingRoom : 0));
    inverses.push_back(
        tile::createInverse(code.builder, code.loc, next.back()));
    ratios.push_back(code.mul(unit, inverses.back()));
    // A row that has been all zeros stays so in any unit.
    hasShrunk = code.binary<arith::OrIOp>(
        hasShrunk,
        code.both(code.compare(arith::CmpFPredicate::OGT, unit, code.f32(0)),
                  code.compare(arith::CmpFPredicate::OLT, unit, next.back())));
  }
  SmallVector<Fragment> halves;
  for (const Fragment &floats : tiles) {
    Fragment &pairs = halves.emplace_back();
    for (auto [row, inverse] : llvm::enumerate(inverses)) {
      Value low = code.mul(floats[2 * row], inverse);
      pairs.push_back(warp.round(low, code.mul(floats[2 * row + 1], inverse)));
    }
  }
  if (hasOthers)
    code.unless(warp.any(hasShrunk), {}, [&] {
      scaleDown(op, columns.base, ratios);
      return SmallVector<Value>();
    });
  store(op.getBuffer(), columns, halves);
  return next;
}
