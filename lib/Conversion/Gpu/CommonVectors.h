// Wide vectors that follow from parameters alone, such as a gain for each
// feature. A block computes each once, into shared memory. As fragments they
// would be computed for every item, and be kept in registers from the forward
// pass to the backward one.
//
// Beside a stream of weights, the first-level cache is small and keeps nothing.
// So there, biases and scalars are copied to shared memory too.

#ifndef PHASEC_CONVERSION_GPU_COMMONVECTORS_H
#define PHASEC_CONVERSION_GPU_COMMONVECTORS_H

#include "Fragments/Rows.h"

namespace phasec::conversion {

class CommonVectors {
public:
  explicit CommonVectors(GpuEmitter &items);

  /// Uses at most `room` bytes of shared memory from `offset` on, and gives how
  /// many.
  int64_t computeVectors(int64_t offset, int64_t room);
  /// The same for the scalars that the kernel's own ops read, such as units.
  int64_t stageScalars(int64_t offset, int64_t room);

  /// Whether an op's result, in the plain layout, is one of those.
  bool emit(Operation *op);
  /// Nothing for an array in fragments that is not.
  Fragment tileOf(Value vector, int64_t tile);

private:
  Value elementOf(Value vector, Value position,
                  llvm::DenseMap<Value, Value> &known);

  GpuEmitter &items;
  IrBuilder &code;
  Warp &warp;
  llvm::DenseMap<Value, Value> copies;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_COMMONVECTORS_H
