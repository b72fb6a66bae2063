// Emits the loops of a block-tiled kernel, and the ops on its buffers.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H
#define PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H

#include "../Fragments/FragmentEmitter.h"
#include "SharedVectors.h"
#include "WeightStream.h"

namespace phasec::conversion {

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
  /// A tile of what `op` takes from a buffer or from shared memory, or nothing.
  Fragment tileOf(Operation *op, int64_t tile);
  /// The same for a load of halves, as pairs.
  Fragment pairsOf(Operation *op, int64_t tile);
  /// What a ring's copiers do for one round of items.
  void fillRing();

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
  void emitView(tile::ViewOp op);

  WeightStream::Matrix matrixOf(Value table);
  Fragment loadShifted(tile::LoadOp op, int64_t tile);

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
  FragmentEmitter &fragments;
  int64_t numRows;
  Buffers buffers;
  WeightStream stream;
  SharedVectors vectors;
  /// The chunks that follow from a product's sums.
  llvm::DenseSet<Value> afterProducts;
  /// For a load that begins within a tile, the buffer's own tiles.
  llvm::DenseMap<Operation *, llvm::SmallDenseMap<int64_t, Fragment, 1>>
      unshifted;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_CHUNKEMITTER_H
