// Moves chunks to and from the buffers of a block-tiled kernel.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_BUFFERS_H
#define PHASEC_CONVERSION_GPU_CHUNKS_BUFFERS_H

#include "Columns.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::conversion {

/// As a `Fragment`, a thread's part of a tile is a pair for
/// each row in a buffer of halves, and two words for each row in any other.
class Buffers {
public:
  /// `shared` has `sharedBytes(kernel)`.
  Buffers(IrBuilder &code, Warp &warp, tile::KernelOp kernel, Value shared);

  static int64_t sharedBytes(tile::KernelOp kernel);

  /// Takes the address of this lane's first pair in each of its rows, and
  /// whether it may write there.
  void addView(tile::ViewOp view, ArrayRef<Value> rows, ArrayRef<Value> valid);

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
    /// its rows.
    SmallVector<Value, 4> pieces, valid;
    /// The stride is the bytes from one tile to the next.
    int64_t words = 0, stride = 0;
    int64_t tiles = 0;
    Type word;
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
  int64_t threads, numRows;
  llvm::DenseMap<Value, Storage> storages;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_BUFFERS_H
