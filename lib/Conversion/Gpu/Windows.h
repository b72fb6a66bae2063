// Reads of a table at one index plus many small offsets, as a filter makes.
//
// If a warp's indices are close, its lanes bring each row into shared memory
// once, and each reads its window from there. An item whose index is far from
// the others' reads the table itself.

#ifndef PHASEC_CONVERSION_GPU_WINDOWS_H
#define PHASEC_CONVERSION_GPU_WINDOWS_H

#include "../IrBuilder.h"

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::conversion {

class GpuEmitter;

class Windows {
public:
  explicit Windows(GpuEmitter &items) : items(items) {}

  /// They use the start of shared memory, and so need a kernel that has no
  /// other use for it.
  void find();
  bool contains(Operation *op) const { return windows.contains(op); }
  /// Whether `op` is one of a window's reads. The first emits them all.
  bool emit(Operation *op);

private:
  /// Reads in one block, in their order, each with its offset from `base`.
  struct Window {
    Value table, base;
    SmallVector<phase::GatherOp> reads;
    SmallVector<int64_t> offsets;
  };

  SmallVector<Value> readRow(const Window &window, Value index);
  /// Brings a row for each lane from `first` on, and `beyond` more, into shared
  /// memory.
  Value stage(const Window &window, Value first, int64_t beyond);

  GpuEmitter &items;
  llvm::DenseMap<Operation *, std::shared_ptr<Window>> windows;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WINDOWS_H
