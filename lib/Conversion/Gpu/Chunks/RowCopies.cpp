// Copies whole rows of halves between a columnar tensor and shared memory.
//
// A lane moves 16 bytes at a time: one item's part of a tile.

#include "ChunkEmitter.h"

#include "../GpuEmitter.h"
#include "phasec/Dialect/Tile/Columns.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The pieces that a lane has on their way at once.
static constexpr int64_t piecesAtOnce = 8;

struct ChunkEmitter::Pieces {
  /// The addresses of the first, and the bytes from each to the next.
  Value inTensor, inShared;
  int64_t tensorStep = 0, sharedStep = 0;
  SmallVector<Value, piecesAtOnce> wanted;
};

void ChunkEmitter::forPieces(Value handle, Value buffer, Value first,
                             int64_t tiles, int64_t last,
                             function_ref<void(const Pieces &)> body) {
  Type octet = VectorType::get(4, code.builder.getI32Type());
  int64_t stored = phase::sizeOf(phase::rowType(phase::contentsOf(handle))) / 8;
  int64_t width = items.width, together = warpSize / width;
  Value row = code.rem(warp.lane, width), own = code.div(warp.lane, width);
  Value runs = warp.shuffle(ShuffleKind::Index, items.mask,
                            code.mul(row, items.lanesPerItem));
  Value item = code.add(items.firstOfWarp, row);
  Value start = code.add(
      code.mul(code.div(item, tile::rowsPerPanel), stored * tile::rowsPerPanel),
      code.rem(item, tile::rowsPerPanel));
  int64_t count =
      std::min(piecesAtOnce, llvm::divideCeilSigned(tiles, together));
  int64_t trips = llvm::divideCeilSigned(tiles, count * together);

  warp.synchronize();
  code.repeat(code.i32(trips), {}, [&](Value trip, SmallVector<Value> none) {
    Value within = code.add(code.mul(trip, count * together), own);
    Value tile = code.add(first, within);
    Pieces pieces{
        .inTensor =
            code.advance(items.pointerOf(handle), octet,
                         code.add(start, code.mul(tile, tile::rowsPerPanel))),
        .inShared = code.advance(buffers.startOf(buffer), octet,
                                 code.add(code.mul(tile, width), row)),
        .tensorStep = 16 * tile::rowsPerPanel * together,
        .sharedStep = 16 * warpSize};
    for (int64_t at = 0; at < count * together; at += together) {
      int64_t end = (trips - 1) * count * together + at + together;
      Value wanted = runs;
      if (end > tiles)
        wanted = code.both(wanted, code.less(code.add(within, at), tiles));
      if (last + std::min(end, tiles) > stored)
        wanted = code.both(wanted, code.less(code.add(tile, at), stored));
      pieces.wanted.push_back(wanted);
    }
    body(pieces);
    return none;
  });
}

static int64_t tilesInBuffer(tile::BufferType buffer) {
  return llvm::divideCeilSigned(buffer.getSize(), 8);
}

void ChunkEmitter::emitCopyIn(tile::CopyInOp op) {
  code.ifThen(items.scalar(op.getWhen()), [&] {
    forPieces(
        op.getHandle(), op.getBuffer(), code.i32(0),
        tilesInBuffer(op.getBuffer().getType()), 0, [&](const Pieces &pieces) {
          for (auto [at, wanted] : llvm::enumerate(pieces.wanted))
            warp.copyAsync(pieces.inShared, at * pieces.sharedStep,
                           pieces.inTensor, at * pieces.tensorStep, wanted);
        });
  });
}

void ChunkEmitter::emitCopyOut(tile::CopyOutOp op) {
  Type octet = VectorType::get(4, code.builder.getI32Type());
  Type byte = code.builder.getI8Type();
  int64_t parts = op.getParts();
  int64_t tiles =
      llvm::divideCeilSigned(tilesInBuffer(op.getBuffer().getType()), parts);
  auto copy = [&](const Pieces &pieces) {
    SmallVector<Value, piecesAtOnce> loaded;
    for (auto [at, wanted] : llvm::enumerate(pieces.wanted)) {
      Value from =
          code.advance(pieces.inShared, byte, code.i32(at * pieces.sharedStep));
      loaded.push_back(
          code.load(octet, code.create<LLVM::SelectOp>(
                               wanted, from, buffers.startOf(op.getBuffer()))));
    }
    for (auto [at, wanted] : llvm::enumerate(pieces.wanted))
      code.ifThen(wanted, [&] {
        code.store(loaded[at], code.advance(pieces.inTensor, byte,
                                            code.i32(at * pieces.tensorStep)));
      });
  };
  forPieces(op.getSink(), op.getBuffer(),
            code.mul(items.scalar(op.getPart()), tiles), tiles,
            (parts - 1) * tiles, copy);
}
