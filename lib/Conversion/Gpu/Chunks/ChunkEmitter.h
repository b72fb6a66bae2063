// Emits the loops of a block-tiled kernel, and the ops on their chunks.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H
#define PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H

#include "../../Emitter.h"
#include "WeightStream.h"

namespace phasec::conversion {

class GpuEmitter;

/// Reads and elementwise ops are emitted a tile at a time, when an op that has
/// an effect asks for it. So their results need few registers.
class ChunkEmitter {
public:
  /// `items` emits all other ops. `shared` has `sharedBytes(kernel)`.
  ChunkEmitter(GpuEmitter &items, Value shared);

  static int64_t sharedBytes(tile::KernelOp kernel);

  /// Whether `op` was one of its own.
  bool emit(Operation *op);

private:
  // ChunkEmitter.cpp

  void emitLoop(mlir::scf::ForOp loop);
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
  Fragment lookUp(tile::LookupOp op, int64_t tile);

  // Accesses.cpp

  /// One for each of this lane's rows.
  SmallVector<Address> placesOf(Operation *access, mlir::ValueRange indices);
  Value addressOf(const Address &place, const ChunkColumns &columns,
                  int64_t tile, int64_t side, int64_t size);
  /// As `Buffers::load` gives them.
  Fragment readWords(tile::ReadOp op, int64_t tile);
  Value addressOfBits(const Address &place, const ChunkColumns &columns);
  Fragment readBits(tile::ReadOp op, int64_t tile);
  void emitView(tile::ViewOp op);
  void prefetch(tile::ReadOp op);
  void emitWrite(tile::WriteOp op);
  void writeBits(tile::WriteOp op, ArrayRef<Address> rows);
  void sumColumns(tile::WriteOp op, const Address &place);

  GpuEmitter &items;
  IrBuilder &code;
  Warp &warp;
  int64_t numRows;
  Buffers buffers;
  WeightStream stream;

  struct Chunk {
    llvm::SmallDenseMap<int64_t, Fragment, 1> tiles;
    /// For a read, its rows' places.
    std::shared_ptr<SmallVector<Address>> places;
    bool followsProduct = false;
  };
  llvm::DenseMap<Value, Chunk> chunks;
  llvm::DenseMap<mlir::Attribute, mlir::LLVM::GlobalOp> constants;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H
