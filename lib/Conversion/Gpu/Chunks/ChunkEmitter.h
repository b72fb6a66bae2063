// Emits the loops of a block-tiled kernel, and the ops on their chunks.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H
#define PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H

#include "../../Emitter.h"
#include "SharedVectors.h"
#include "WeightStream.h"

namespace phasec::conversion {

class GpuEmitter;

/// Reads and elementwise ops are emitted a tile at a time, when an op that has
/// an effect asks for it. So their results need few registers.
class ChunkEmitter {
public:
  /// `items` emits all other ops. `shared` has the `bytes` that `sharedBytes`
  /// gives.
  ChunkEmitter(GpuEmitter &items, Value shared, int64_t bytes);

  /// Beyond those that are `taken`.
  static int64_t sharedBytes(tile::KernelOp kernel, const TargetInfo &machine,
                             int64_t taken);

  /// Whether `op` was one of its own.
  bool emit(Operation *op);
  /// After the block's last items.
  void finish() { stream.finish(); }

private:
  // ChunkEmitter.cpp

  void emitLoop(mlir::scf::ForOp loop);
  /// Makes a tile of each, and of each one's `bits`, before the next tile.
  void computeTogether(ArrayRef<Value> all, ArrayRef<Value> bits = {});
  void computeInputs(Operation *first);
  void emitMatmul(tile::MatmulOp op);
  void emitRequest(tile::RequestOp op);
  void emitStore(tile::StoreOp op);
  void emitPack(tile::PackOp op);
  void emitRowSum(tile::RowSumOp op);
  void emitRowMax(tile::RowMaxOp op);
  void emitConvert(tile::ConvertOp op);

  ChunkColumns columnsOf(Value column, Type chunk, int64_t offset = 0);
  WeightStream::Matrix matrixOf(Value table);
  /// An item's scalar, for each of this lane's rows.
  Fragment rowsOf(Value scalar);

  /// Two elements for each row. Halves are widened.
  Fragment tileOf(Value chunk, int64_t tile);
  Fragment computeTile(Operation *op, int64_t tile);
  /// With zeros from column `size` on.
  Fragment paddedTileOf(Value chunk, const ChunkColumns &columns, int64_t tile,
                        int64_t size);
  /// A pair for each row, of `f16` or of the bits of `bf16`.
  Fragment pairsOf(Value chunk, int64_t tile, Type half);
  Fragment round(ArrayRef<Value> floats, Type half);
  Fragment widen(ArrayRef<Value> words, Type element);
  Fragment loadShifted(tile::LoadOp op, int64_t tile);
  /// From a vector that all items share.
  Fragment lookUp(SharedVectors::Vector vector, Value chunk, Value column,
                  int64_t offset, int64_t tile);

  // Accesses.cpp

  /// One for each of this lane's rows.
  SmallVector<Address> placesOf(Operation *access, mlir::ValueRange indices);
  Value addressOf(const VectorAccess &run, Value start);
  Value addressOf(const Address &place, const ChunkColumns &columns,
                  int64_t tile, int64_t side, int64_t size);
  /// As `Buffers::load` gives them.
  Fragment readWords(tile::ReadOp op, int64_t tile);
  Value addressOfBits(const Address &place, const ChunkColumns &columns);
  Fragment readWordsOfBits(tile::ReadOp op);
  Fragment readBits(tile::ReadOp op, int64_t tile);
  void emitView(tile::ViewOp op);
  void prefetch(tile::ReadOp op);
  void emitWrite(tile::WriteOp op);
  void collectBits(Value conditions, int64_t tile);
  void writeBits(tile::WriteOp op, ArrayRef<Address> rows);
  void sumColumns(tile::WriteOp op, const Address &place);

  // RowCopies.cpp

  /// Calls `body` for this lane's pieces of 16 bytes in some `tiles` from
  /// `first` on, a few at a time.
  struct Pieces;
  void forPieces(Value handle, Value buffer, Value first, int64_t tiles,
                 int64_t last, function_ref<void(const Pieces &)> body);
  void emitCopyIn(tile::CopyInOp op);
  void emitCopyOut(tile::CopyOutOp op);

  GpuEmitter &items;
  IrBuilder &code;
  Warp &warp;
  int64_t numRows;
  Buffers buffers;
  WeightStream stream;
  SharedVectors vectors;

  struct Chunk {
    llvm::SmallDenseMap<int64_t, Fragment, 1> tiles;
    /// For a load that begins within a tile, the buffer's own tiles.
    llvm::SmallDenseMap<int64_t, Fragment, 1> unshifted;
    /// For a read, its rows' places.
    std::shared_ptr<SmallVector<Address>> places;
    /// For conditions that are stored, each row's word, of the first `inBits`
    /// tiles.
    Fragment bits;
    int64_t inBits = 0;
    bool followsProduct = false;
  };
  llvm::DenseMap<Value, Chunk> chunks;
  /// The words of bits that this loop has read, if possible before its
  /// products.
  llvm::DenseMap<Operation *, Fragment> earlyBits;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H
