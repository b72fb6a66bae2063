// The products of a block-tiled kernel, and the stream of their weights.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_WEIGHTSTREAM_H
#define PHASEC_CONVERSION_GPU_CHUNKS_WEIGHTSTREAM_H

#include "../WeightRing.h"
#include "Buffers.h"

namespace phasec::conversion {

/// Weights go through shared memory in *slabs*: a chunk's outputs, by as many
/// inputs as a slot has room for. One slot is in use while the others fill. A
/// slab is multiplied in *batches*, of as many inputs as the registers hold.
class WeightStream {
public:
  /// `slots` has the schedule's `staged` bytes. With a `ring`, requests do
  /// nothing.
  WeightStream(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
               int64_t registers, Value slots, WeightRing *ring);

  /// A packed matrix: its address, and its blocks of 8 outputs and 8 inputs.
  struct Matrix {
    static Matrix of(Value table, Value pointer) {
      mlir::RankedTensorType contents = phase::contentsOf(table);
      return {pointer, contents.getDimSize(0), contents.getDimSize(1)};
    }

    Value pointer;
    int64_t outputTiles, inputTiles;
  };

  struct Product {
    Matrix matrix;
    ChunkColumns outputs;
    Value input;
    /// Whether its one slab is that of the last product.
    bool reusesSlab = false;
  };

  /// What a ring's copiers do for one product.
  void fillRing(const Matrix &matrix, const ChunkColumns &outputs);
  /// Starts the copies of a product's first slabs.
  void request(const Matrix &matrix, const ChunkColumns &outputs);
  /// Gives the chunk's tiles. `ahead` emits what runs while the last slab is
  /// in use. A `next` product must be multiplied next, with no branch between.
  SmallVector<Fragment> multiply(const Product &product,
                                 const std::optional<Product> &next,
                                 Buffers &buffers, function_ref<void()> ahead);

private:
  struct Slabs {
    /// The steps of sixteen inputs in a batch, and the batches in a slab and in
    /// all.
    int64_t steps, together, batches;

    int64_t count() const { return llvm::divideCeilSigned(batches, together); }
  };

  Slabs divide(const Matrix &matrix, int64_t width) const;
  Value slotAfter(Value slot);
  Value addressOf(Value slot);
  void copy(const Matrix &matrix, const ChunkColumns &outputs, Value slab,
            Value slot);
  SmallVector<Value> loadInputs(Slabs slabs, Buffers &buffers, Value input,
                                Value batch);
  /// A variable for each of a batch's pairs, or none if they are near at hand.
  SmallVector<Value> roomForEarly(const Product &product);
  void loadEarly(const Product &product, Buffers &buffers, Value batch,
                 ArrayRef<Value> room);
  void dropPadding(Slabs slabs, Value input, Value batch,
                   llvm::MutableArrayRef<Value> pairs);
  void accumulate(Slabs slabs, ArrayRef<Value> inputs, Value weights,
                  llvm::MutableArrayRef<Value> sums,
                  function_ref<void()> meanwhile);

  IrBuilder &code;
  Warp &warp;
  tile::ScheduleAttr schedule;
  Value slots;
  int64_t slotBytes, numRows;
  /// Whether there are registers for the inputs of two batches.
  bool readsAhead;
  /// A variable with the slot that was used last.
  Value current;
  WeightRing *ring;
  /// The first inputs of the next product, if they are on their way.
  SmallVector<Value> earlyOfNext;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_WEIGHTSTREAM_H
