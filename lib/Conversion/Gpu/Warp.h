// The NVVM instructions that kernels use, and the only inline PTX.

#ifndef PHASEC_CONVERSION_GPU_WARP_H
#define PHASEC_CONVERSION_GPU_WARP_H

#include "../Code.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace phasec::conversion {

inline constexpr int64_t warpSize = 32;
inline constexpr unsigned globalSpace = 1, sharedSpace = 3;

/// Instructions that involve the warp or the block need all of its lanes.
class Warp {
public:
  Warp(Code &code, int sm);

  Value thread, lane, index, block, blocks;

  /// Takes any scalar.
  Value shuffle(mlir::NVVM::ShflKind kind, Value value, Value source);
  Value any(Value condition);
  Value ballot(Value condition);
  void synchronize();
  void synchronizeBlock();
  Value anyInBlock(Value condition);

  /// Four 8 by 8 matrices of `f16`, transposed, from rows that the lanes name.
  SmallVector<Value, 4> loadTransposed(Value row);
  /// `sums += a * b`, for 16 by 16 and 16 by 8 `f16` fragments.
  void multiply(ArrayRef<Value> a, ArrayRef<Value> b,
                llvm::MutableArrayRef<Value> sums);
  /// Adds 1, 2 or 4 floats to aligned global memory.
  void reduce(Value pointer, ArrayRef<Value> values);

private:
  Code &code;
  int sm;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WARP_H
