// Reads arrays in fragments from tensors, and writes them.

#include "FragmentEmitter.h"

#include "../FixedPointSums.h"
#include "../GpuEmitter.h"
#include "phasec/Analysis/Indices.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::Combine;

/// The tiles that are written in one branch, and so are in registers at once.
static constexpr int64_t tilesInBranch = 8;

/// A word of bits has two for each of so many columns' tiles.
static constexpr int64_t columnsInWord = 128, tilesInWord = columnsInWord / 8;

int64_t FragmentEmitter::rowSizeOf(Operation *access, ValueRange indices) {
  return phase::sizeOf(
      phase::rowType(phase::contentsOf(access->getOperand(0)), indices.size()));
}

/// A write's `valid` says whether to write, and a read's whether the words
/// count. Either way `start` can be read.
SmallVector<Address> FragmentEmitter::placesOf(Operation *access,
                                               ValueRange indices) {
  Value handle = access->getOperand(0);
  Address place = items.placeOf(handle, indices);
  if (indices.size() == 1 &&
      analysis::isBelow(indices[0], phase::contentsOf(handle).getDimSize(0)))
    place.valid = code.boolean(true);
  Value zeros = items.zerosFor(place, rowSizeOf(access, indices));
  // One shuffle then tells a lane both where its row is, and whether it counts.
  bool isFlagged = zeros && place.start.getType().isInteger(32) &&
                   !rows.followsFromItem(place.start);
  if (isFlagged) {
    place.start = code.select(code.both(place.valid, items.mask), place.start,
                              code.i32(-1));
    place.valid = code.boolean(true);
  }
  SmallVector<Address> places = rows.placesOf(place);
  for (auto [row, one] : llvm::enumerate(places)) {
    Value running = isFlagged ? code.negate(code.equal(one.start, code.i32(-1)))
                              : code.both(one.valid, rows.of(items.mask, row));
    if (zeros) {
      one.base = code.select(
          running, code.advance(one.base, one.storage, one.start), zeros);
      one.start = code.i32(0);
      one.valid = code.boolean(true);
      continue;
    }
    one.start = code.orZero(
        IrBuilder::isConstant(place.start) ? one.valid : running, one.start);
    if (isa<phase::SinkType>(handle.getType()))
      one.valid = running;
  }
  return places;
}

// Rows of one size share an offset. If each tensor had a pointer of its own
// that a loop moves on, a loop over many tensors would spill those.
Value FragmentEmitter::addressOf(const VectorAccess &run, Value start) {
  if (!run.place.panel)
    return items.addressOf(run, start);
  return code.advance(run.place.base, run.place.storage,
                      code.add(start, run.column));
}

/// That of the row's first element, for a column that is outside it.
Value FragmentEmitter::addressOf(const Address &place,
                                 const ChunkColumns &columns, int64_t tile,
                                 int64_t side, int64_t size) {
  auto at = [&](Value column) {
    return addressOf(items.runAt(place, column, 1), place.start);
  };
  if (!columns.isInside(tile, size))
    return at(code.orZero(columns.has(code, warp, tile, side, size),
                          columns.column(code, warp, tile, side)));
  // The tiles inside share one address, and differ by constants.
  int64_t first = std::max<int64_t>(0, (7 - columns.offset) / 8);
  return code.advance(
      at(columns.column(code, warp, first, side)), place.storage,
      code.i32(8 * (tile - first) * std::max<int64_t>(place.panel, 1)));
}

Fragment FragmentEmitter::readWords(tile::ReadOp op, int64_t tile) {
  if (!tile && !op.getOffset() && !items.chunks)
    items.prefetch(items.placeOf(op.getTable(), op.getIndices()),
                   phase::sizeOf(op.getType()));
  return readWords(op, columnsOf(op.getColumn(), op.getType(), op.getOffset()),
                   tile);
}

Fragment FragmentEmitter::readWords(tile::ReadOp op,
                                    const ChunkColumns &columns, int64_t tile) {
  auto &places = made(op).places;
  if (places.empty())
    places = placesOf(op, op.getIndices());
  int64_t size = rowSizeOf(op, op.getIndices());
  Fragment words;
  for (const Address &place : places) {
    auto load = [&](Type type, int64_t side) -> Value {
      if (columns.isOutside(tile, size))
        return code.zero(type);
      auto loaded = code.create<LLVM::LoadOp>(
          type, addressOf(place, columns, tile, side, size));
      loaded.setInvariant(true);
      return loaded;
    };
    Value pair =
        items.runLength(place, size) > 1 && columns.offset % 2 == 0
            ? load(VectorType::get(2, place.storage), 0)
            : code.pack({load(place.storage, 0), load(place.storage, 1)});
    pair = code.orZero(place.valid, pair);
    if (tile::isHalf(op.getType()))
      words.push_back(pair);
    else
      words.append({code.unpack(pair, 0), code.unpack(pair, 1)});
  }
  return words;
}

Fragment FragmentEmitter::lookUp(SharedVectors::Vector vector, Value chunk,
                                 Value column, int64_t offset, int64_t tile) {
  Type element = getElementTypeOrSelf(chunk), word = wordType(element);
  ChunkColumns columns = columnsOf(column, chunk.getType(), offset);
  Address place{.base = vector.start, .storage = word, .start = code.i32(0)};
  auto load = [&](Type type, int64_t side) {
    return code.load(type, addressOf(place, columns, tile, side, vector.size));
  };
  Value pair = vector.size % 2 || offset % 2
                   ? code.pack({load(word, 0), load(word, 1)})
                   : load(VectorType::get(2, word), 0);
  Fragment elements;
  for (int64_t at = 0; at < 2 * rows.count; ++at)
    elements.push_back(at < 2 ? items.fromStorage(code.unpack(pair, at),
                                                  items.registerType(element))
                              : elements[at % 2]);
  return elements;
}

/// A row of scratch is in lines of 16 bytes from each of eight items, so one
/// lane's request for each tile brings in all.
void FragmentEmitter::prefetch(tile::ReadOp op) {
  if (!phase::tensorOf(op.getTable()).getColumnar() || op.getOffset())
    return;
  ChunkColumns columns = columnsOf(op.getColumn(), op.getType());
  Address place = items.placeOf(op.getTable(), op.getIndices());
  if (place.bits) {
    Fragment words = loadBits(op, 0);
    for (Value word : words)
      warp.keep(word);
    (arrays.contains(op) ? made(op).readBits[0] : earlyBits[op]) = words;
    return;
  }
  int64_t size = rowSizeOf(op, op.getIndices());
  Value start = code.orZero(code.both(items.mask, place.valid), place.start);
  int64_t together = 8 * items.lanesPerItem;
  Value own = code.mul(code.rem(warp.lane, together), place.word);
  for (int64_t first = 0; first < columns.width;
       first += together * place.word) {
    Value column = code.binary<arith::MinUIOp>(
        code.add(columns.base, code.rem(code.add(own, first), columns.width)),
        code.i32(size - 1));
    warp.prefetch(addressOf(items.runAt(place, column, 1), start));
  }
}

Value FragmentEmitter::addressOfBits(const Address &place,
                                     const ChunkColumns &columns,
                                     int64_t word) {
  Value first =
      code.mul(code.add(code.div(columns.base, columnsInWord), word), 4);
  return addressOf(
      items.wordOfBits(place, code.add(first, code.rem(warp.lane, 4))),
      place.start);
}

/// The bit of a word at which a chunk begins.
static Value firstBit(IrBuilder &code, const ChunkColumns &columns) {
  return columns.width == columnsInWord
             ? code.i32(0)
             : code.div(code.rem(columns.base, columnsInWord), 8);
}

Fragment FragmentEmitter::loadBits(tile::ReadOp op, int64_t word) {
  ChunkColumns columns = columnsOf(op.getColumn(), op.getType());
  Fragment words;
  for (const Address &place : placesOf(op, op.getIndices())) {
    auto load = code.create<LLVM::LoadOp>(place.storage,
                                          addressOfBits(place, columns, word));
    load.setInvariant(true);
    words.push_back(code.orZero(place.valid, load));
  }
  return words;
}

Fragment FragmentEmitter::wordsOfBits(Value conditions, int64_t tile) {
  // Those of a chunk are used at once, and so are no burden.
  if (!items.chunks && made(conditions).inBits == tilesOf(conditions))
    return made(conditions).storedBits[tile / tilesInWord];
  auto op = conditions.getDefiningOp<tile::ReadOp>();
  if (!op || !tile::holdsBits(op.getTable()))
    return {};
  Fragment &loaded = made(op).readBits[tile / tilesInWord];
  if (loaded.empty())
    loaded = loadBits(op, tile / tilesInWord);
  Value shift = firstBit(code, columnsOf(op.getColumn(), op.getType()));
  return llvm::map_to_vector<8>(loaded, [&](Value word) {
    return code.binary<arith::ShRUIOp>(word, shift);
  });
}

Fragment FragmentEmitter::conditionsFromBits(Value conditions, int64_t tile) {
  Fragment bits;
  for (Value word : wordsOfBits(conditions, tile))
    for (int64_t side : {0, 16})
      bits.push_back(items.bitOf(word, code.i32(tile % tilesInWord + side)));
  return bits;
}

Fragment FragmentEmitter::masksFromBits(Value conditions, int64_t tile) {
  Fragment masks = wordsOfBits(conditions, tile);
  for (Value &word : masks)
    word = warp.spreadBits(word, tile % tilesInWord);
  return masks;
}

void FragmentEmitter::collectBits(Value conditions, int64_t tile) {
  if (tile < made(conditions).inBits)
    return;
  Fragment masks = masksOf(conditions, tile);
  Fragment holds = masks.empty() ? tileOf(conditions, tile) : Fragment();
  ++made(conditions).inBits;
  Fragment &words = made(conditions).storedBits[tile / tilesInWord];
  words.resize(rows.count, code.i32(0));
  int64_t bit = tile % tilesInWord;
  for (auto [row, word] : llvm::enumerate(words)) {
    if (holds.empty())
      word = code.binary<arith::OrIOp>(
          word,
          code.binary<arith::AndIOp>(masks[row], code.i32(0x10001LL << bit)));
    else
      for (int64_t side : {0, 1})
        word = items.withBit(word, holds[2 * row + side], bit + 16 * side);
    if (items.chunks && !IrBuilder::isConstant(word))
      warp.keep(word);
  }
}

void FragmentEmitter::writeBits(tile::WriteOp op, ArrayRef<Address> places) {
  ChunkColumns columns = columnsOf(op.getColumn(), op.getValue().getType());
  Value shift = firstBit(code, columns);
  for (int64_t tile = 0; tile < columns.tiles(); ++tile) {
    collectBits(op.getValue(), tile);
    if ((tile + 1) % tilesInWord && tile + 1 < columns.tiles())
      continue;
    Fragment words = made(op.getValue()).storedBits[tile / tilesInWord];
    for (auto [place, word] : llvm::zip_equal(places, words)) {
      // Narrower chunks fill a word in turn.
      if (!IrBuilder::isConstant(shift)) {
        Value earlier;
        code.atEntry([&] { earlier = code.variable(code.i32(0)); });
        word = code.binary<arith::OrIOp>(
            code.orZero(code.less(code.i32(0), shift),
                        code.load(word.getType(), earlier)),
            code.binary<arith::ShLIOp>(word, shift));
        code.store(word, earlier);
      }
      code.ifThen(place.valid, [&] {
        code.store(word, addressOfBits(place, columns, tile / tilesInWord));
      });
    }
  }
}

void FragmentEmitter::emitWrite(tile::WriteOp op) {
  SmallVector<Address> places = placesOf(op, op.getIndices());
  if (places[0].bits)
    return writeBits(op, places);
  if (op.getCombine() == Combine::Add &&
      llvm::all_of(op.getIndices(), IrBuilder::isConstant))
    return sumColumns(op, items.placeOf(op.getSink(), op.getIndices()));

  Value chunk = op.getValue();
  ChunkColumns columns = columnsOf(op.getColumn(), chunk.getType());
  int64_t size = rowSizeOf(op, op.getIndices());
  int64_t length = std::min<int64_t>(2, items.runLength(places[0], size));
  Value areAlike = addToOneRow(op);
  for (int64_t first = 0; first < columns.tiles(); first += tilesInBranch) {
    SmallVector<Fragment> tiles;
    for (int64_t tile = first;
         tile < std::min(first + tilesInBranch, columns.tiles()) &&
         !columns.isOutside(tile, size);
         ++tile) {
      Fragment &elements = tiles.emplace_back();
      if (tile::isHalf(chunk.getType()))
        for (Value pair : pairsOf(chunk, tile, places[0].storage))
          elements.append({code.unpack(pair, 0), code.unpack(pair, 1)});
      else
        for (Value element : tileOf(chunk, tile))
          elements.push_back(items.toStorage(element, places[0].storage));
    }
    if (!IrBuilder::isConstant(areAlike) && !tiles.empty())
      code.ifThen(areAlike,
                  [&] { addSumOfRows(op, places[0], first, tiles, length); });
    for (auto [row, place] : llvm::enumerate(places))
      code.ifThen(code.both(place.valid, code.negate(areAlike)), [&] {
        for (auto [tile, elements] : llvm::enumerate(tiles))
          for (int64_t side = 0; side < 2; side += length)
            code.ifThen(columns.has(code, warp, first + tile, side, size), [&] {
              items.writeAt(addressOf(place, columns, first + tile, side, size),
                            ArrayRef(elements).slice(2 * row + side, length),
                            op.getCombine());
            });
      });
  }
}
