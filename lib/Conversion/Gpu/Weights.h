// Brings a kernel's packed matrices to where its products read them.

#ifndef PHASEC_CONVERSION_GPU_WEIGHTS_H
#define PHASEC_CONVERSION_GPU_WEIGHTS_H

#include "WeightRing.h"

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// Matrices that all fit in the schedule's `staged` bytes are copied to shared
/// memory once. Larger ones stream through it, a few rows at a time, in a
/// pipeline buffer that is filled ahead of the products. The rest is read
/// through the cache.
class Weights {
public:
  /// `space` has the shared memory that `bytesFor` gives.
  Weights(IrBuilder &code, Warp &warp, tile::KernelOp kernel, Value space);

  /// The shared memory that a kernel's schedule sets aside.
  static int64_t bytesFor(tile::KernelOp kernel);

  /// Before the first item.
  void begin(function_ref<Value(Value table)> pointerOf);
  /// Whether the products directly in `op` stream: it is the kernel or one of
  /// its outermost loops, whichever have more weights. The whole block must run
  /// it in step.
  bool streamsIn(Operation *op) const { return scopes.contains(op); }
  /// Has it bring the kernel's own stream.
  void useRing(WeightRing &given) { ring = &given; }
  /// Before such an op, and after it, when the order of its stream is known.
  void open();
  void close();

  bool streams() const { return slotBytes; }
  /// The most bytes that one `fetch` can give.
  int64_t mostBytes(tile::MmaOp op) const;
  /// A part of a matrix, in shared or in global memory. It lasts until the next
  /// part is fetched.
  Value fetch(tile::MmaOp op, Value matrix, int64_t offset, int64_t bytes);
  /// After the product by a part.
  void endProduct();

private:
  struct Part {
    Value matrix;
    int64_t offset, bytes;
    /// The slot that is free while this part is in use, and where its copy
    /// begins.
    Value freeSlot;
    Operation *anchor;
  };

  void copy(Value to, Value from, int64_t offset, int64_t bytes);
  Value slotAt(Value slot);
  void request(const Part &part, Value slot);

  IrBuilder &code;
  Warp &warp;
  tile::KernelOp kernel;
  Value space;
  int64_t threads;
  /// One slot is in use while the others are on their way.
  int64_t numSlots;
  /// Zero unless streaming.
  int64_t slotBytes = 0;
  llvm::DenseMap<mlir::StringAttr, int64_t> residents;
  llvm::DenseSet<Operation *> scopes;
  SmallVector<Part> stream;
  WeightRing *ring = nullptr;
  Value currentSlot;
  Operation *start = nullptr;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WEIGHTS_H
