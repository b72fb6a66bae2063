// Emits the ops on arrays whose type has the layout of tensor cores.

#ifndef PHASEC_CONVERSION_GPU_FRAGMENTS_FRAGMENTEMITTER_H
#define PHASEC_CONVERSION_GPU_FRAGMENTS_FRAGMENTEMITTER_H

#include "../Chunks/SharedVectors.h"
#include "Rows.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::conversion {

inline int64_t tilesOf(Value array) {
  return (phase::sizeOf(array.getType()) + 7) / 8;
}

/// `x` for `max(x, 0)` in fragments, and else null.
Value inputOfRelu(Value array);

/// Rounding waits for a write or a product, so this has the same tiles.
Value withoutConversions(Value array);

/// A pure op is emitted a tile at a time, when an op that takes a whole array
/// asks for it. So a wide layer flows from its product through its activation
/// to `f16`, and never has all of its sums in registers at once.
class FragmentEmitter {
public:
  /// `items` emits all other ops.
  explicit FragmentEmitter(GpuEmitter &items);

  /// Whether `op` was one of its own.
  bool emit(Operation *op);

  /// Two elements for each row. Halves are widened.
  Fragment tileOf(Value array, int64_t tile);
  /// With zeros past the array's end, or from column `size` on.
  Fragment paddedTileOf(Value array, int64_t tile);
  Fragment paddedTileOf(Value array, const ChunkColumns &columns, int64_t tile,
                        int64_t size);
  /// A pair for each row, of the type that products take, with zeros past the
  /// array's end.
  Fragment pairsOf(Value array, int64_t tile);
  /// The same of `f16`, or of the bits of `bf16`.
  Fragment pairsOf(Value array, int64_t tile, Type half);
  /// Those of a lane, tile by tile. Loops and branches pass them on.
  int64_t countWords(Type array) const;
  /// Gives an op's result its tiles.
  void define(Value array, ArrayRef<Fragment> tiles);

  /// An item's scalar, for each of this lane's rows.
  Fragment rowsOf(Value scalar, Operation *user);
  void bindRows(Value scalar, ArrayRef<Value> values);

  ChunkColumns columnsOf(Value column, Type array, int64_t offset = 0);
  Fragment round(ArrayRef<Value> floats, Type half);
  Fragment widen(ArrayRef<Value> words, Type element);

  // Accesses.cpp

  /// One for each of this lane's rows.
  SmallVector<Address> placesOf(Operation *access, mlir::ValueRange indices);
  Value addressOf(const Address &place, const ChunkColumns &columns,
                  int64_t tile, int64_t side, int64_t size);
  /// Pairs of halves, or else elements, of any columns of what `op` reads.
  Fragment readWords(tile::ReadOp op, const ChunkColumns &columns,
                     int64_t tile);
  /// From a vector that all items share.
  Fragment lookUp(SharedVectors::Vector vector, Value chunk, Value column,
                  int64_t offset, int64_t tile);
  /// For a read that follows a product, before that product.
  void prefetch(tile::ReadOp op);
  /// Packs a tile of conditions that are to be stored.
  void collectBits(Value conditions, int64_t tile);

private:
  friend class Narrowing;

  /// What has been emitted of an array.
  struct Made {
    llvm::SmallDenseMap<int64_t, Fragment, 1> tiles, pairs;
    /// For a read, its rows' places.
    SmallVector<Address, 0> places;
    /// For conditions that are read or stored, each row's word of each 128. Of
    /// those that are stored, `inBits` tiles are there.
    llvm::SmallDenseMap<int64_t, Fragment, 1> readBits, storedBits;
    int64_t inBits = 0;
    /// For a product.
    int64_t tilesAtOnce = 0;
    Value stack;
  };
  Made &made(Value array) { return arrays.find(array)->second; }

  // FragmentEmitter.cpp

  /// Forgets what an op gave when it was emitted before.
  void begin(Value array);
  Fragment computeTile(Operation *op, int64_t tile);
  /// Nothing where rounding the tile is the best way.
  Fragment computePairs(Operation *op, int64_t tile);
  /// A word for each row, with sixteen equal bits for each of its two columns.
  /// Nothing where that would cost more than the conditions themselves.
  Fragment masksOf(Value conditions, int64_t tile);
  Fragment applyToAll(Operation *op, ArrayRef<Fragment> operands);
  void definePairs(Value array, ArrayRef<Fragment> pairs);
  void emitToLanes(tile::ConvertOp op);

  // Scalars.cpp

  bool isInRows(Value scalar, Operation *user) const;
  /// Whether `op` is arithmetic on a scalar that is.
  bool worksInRows(Operation *op) const;
  /// For a scalar that is computed only where it is needed.
  void defer(Value scalar);
  Fragment computeRows(Value scalar);
  void emitRowSum(tile::RowSumOp op);
  void emitRowMax(tile::RowMaxOp op);

  // Products.cpp

  bool usesWarpgroups(tile::MmaOp op) const;
  int64_t countTilesAtOnce(tile::MmaOp op) const;
  Fragment multiply(tile::MmaOp op, int64_t tile);
  void finishProductsBefore(tile::MmaOp op);

  // Accesses.cpp

  Value addressOf(const VectorAccess &run, Value start);
  Fragment readWords(tile::ReadOp op, int64_t tile);
  Value addressOfBits(const Address &place, const ChunkColumns &columns,
                      int64_t word);
  Fragment loadBits(tile::ReadOp op, int64_t word);
  /// For conditions that were read as bits or have been packed, each row's
  /// word, with a tile's bits where they would be in a whole one. Nothing for
  /// others.
  Fragment wordsOfBits(Value conditions, int64_t tile);
  Fragment conditionsFromBits(Value conditions, int64_t tile);
  Fragment masksFromBits(Value conditions, int64_t tile);
  void emitWrite(tile::WriteOp op);
  void writeBits(tile::WriteOp op, ArrayRef<Address> places);
  static int64_t rowSizeOf(Operation *access, mlir::ValueRange indices);

  // ColumnSums.cpp

  void sumAcrossRows(llvm::SmallVectorImpl<Value> &sums);
  /// Whether all of the warp's items add, and to the same row.
  Value addToOneRow(tile::WriteOp op);
  /// For up to eight tiles, `length` elements at a time.
  void addSumOfRows(tile::WriteOp op, const Address &place, int64_t first,
                    ArrayRef<Fragment> tiles, int64_t length);
  /// For a write to a fixed place.
  void sumColumns(tile::WriteOp op, const Address &place);

  GpuEmitter &items;
  IrBuilder &code;
  Warp &warp;
  Rows &rows;
  llvm::DenseMap<Value, Made> arrays;
  /// The scalars that are at home in the lanes that hold their rows. One that
  /// has been deferred is empty.
  llvm::DenseMap<Value, Fragment> scalars;
  /// The words of bits that have been loaded ahead of their ops.
  llvm::DenseMap<Operation *, Fragment> earlyBits;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_FRAGMENTS_FRAGMENTEMITTER_H
