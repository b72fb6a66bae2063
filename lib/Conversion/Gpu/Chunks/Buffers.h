// Moves chunks to and from the buffers of a block-tiled kernel.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_BUFFERS_H
#define PHASEC_CONVERSION_GPU_CHUNKS_BUFFERS_H

#include "../Fragments/Columns.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::conversion {

/// As a `Fragment`, a thread's part of a tile is a pair for
/// each row in a buffer of halves, and two words for each row in any other.
///
/// Each warp has shared memory of its own. There, a tile of halves has 16 bytes
/// of each item in turn, as it has in a columnar tensor.
class Buffers {
public:
  /// `shared` has `sharedBytes(kernel)`.
  Buffers(IrBuilder &code, Warp &warp, tile::KernelOp kernel, Value shared);

  static int64_t sharedBytes(tile::KernelOp kernel);

  /// Takes the number of this lane's first pair in each of its rows of the
  /// `tensor`, and whether it may write there.
  void addView(tile::ViewOp view, Value tensor, ArrayRef<Value> rows,
               ArrayRef<Value> valid);

  /// Where the warp's part of a buffer in shared memory begins.
  Value startOf(Value buffer);

  /// A product's inputs: a pair for each row of each tile, and anything past
  /// the buffer's size. Other lanes' stores must be visible.
  SmallVector<Value> loadOperands(Value buffer, const ChunkColumns &columns);
  /// The offset is a multiple of 8.
  Fragment load(Value buffer, const ChunkColumns &columns, int64_t tile);
  void store(Value buffer, const ChunkColumns &columns,
             ArrayRef<Fragment> tiles);

  /// Takes the chunk's floats, with zeros past the end, and each row's unit so
  /// far. Gives the new units.
  Fragment pack(tile::PackOp op, const ChunkColumns &columns, bool isPart,
                ArrayRef<Fragment> tiles, ArrayRef<Value> units);

private:
  struct Storage {
    /// A tile is in pieces of `words` words, each with an address. A view's are
    /// its rows, and each is the number of a word in its `tensor`.
    SmallVector<Value, 4> pieces, valid;
    Value tensor;
    /// The stride is the bytes from one tile to the next.
    int64_t words = 0, stride = 0;
    int64_t tiles = 0;
    Type word;
    /// For halves in shared memory, this lane's row of the first four blocks.
    Value blocks;
  };

  const Storage &storageOf(Value buffer);
  Value addressOf(const Storage &storage, Value piece, Value tile,
                  int64_t further);
  Fragment loadAt(const Storage &storage, Value tile, int64_t further);
  void storeAt(const Storage &storage, const ChunkColumns &columns,
               ArrayRef<Fragment> tiles);
  Value unitFor(Value peak, Value unit, int64_t top, int64_t room);
  void scaleDown(tile::PackOp op, Value column, ArrayRef<Value> ratios);

  IrBuilder &code;
  Warp &warp;
  Value shared, stack;
  int64_t numRows;
  llvm::DenseMap<Value, Storage> storages;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_BUFFERS_H
