// The products of a block-tiled kernel, and the stream of their weights.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_WEIGHTSTREAM_H
#define PHASEC_CONVERSION_GPU_CHUNKS_WEIGHTSTREAM_H

#include "Buffers.h"

namespace phasec::conversion {

/// Weights go through shared memory in *slabs*: a chunk's outputs, by as many
/// inputs as a slot has room for. One slot is in use while the others fill.
class WeightStream {
public:
  /// `slots` has the schedule's `staged` bytes.
  WeightStream(IrBuilder &code, Warp &warp, tile::ScheduleAttr schedule,
               const TargetInfo &machine, Value slots);

  /// A packed matrix: its address, and its blocks of 8 outputs and 8 inputs.
  struct Matrix {
    Value pointer;
    int64_t outputTiles, inputTiles;
  };

  /// Starts the copies of a product's first slabs.
  void request(const Matrix &matrix, const ChunkColumns &outputs);
  /// Gives the chunk's tiles. `ahead` emits what runs once the last slab has
  /// arrived.
  SmallVector<Fragment> multiply(const Matrix &matrix,
                                 const ChunkColumns &outputs, Buffers &buffers,
                                 Value input, function_ref<void()> ahead);

private:
  struct Slabs {
    /// A slab has so many steps of sixteen inputs.
    int64_t steps, count;
  };

  Slabs divide(const Matrix &matrix, int64_t width) const;
  Value slotAfter(Value slot);
  Value addressOf(Value slot);
  void copy(const Matrix &matrix, const ChunkColumns &outputs, Value slab,
            Value slot);
  SmallVector<Value> loadInputs(Slabs slabs, Buffers &buffers, Value input,
                                Value slab);
  void accumulate(ArrayRef<Value> inputs, Value weights, bool isOnly,
                  llvm::MutableArrayRef<Value> sums);

  IrBuilder &code;
  Warp &warp;
  tile::ScheduleAttr schedule;
  Value slots;
  int64_t slotBytes, numRows;
  /// Whether there are registers for the inputs of two slabs.
  bool readsAhead;
  /// A variable with the slot that was used last.
  Value current;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_WEIGHTSTREAM_H
