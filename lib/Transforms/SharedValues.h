// The values that all of a kernel's items have alike, which a sweep could give.

#ifndef PHASEC_TRANSFORMS_SHAREDVALUES_H
#define PHASEC_TRANSFORMS_SHAREDVALUES_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::transforms {

/// A shared table gets its gradient later.
bool mayBeTrained(phase::TensorOp tensor);

class SharedValues {
public:
  explicit SharedValues(phase::KernelOp kernel);

  bool isWritten(phase::TensorOp tensor) const {
    return written.contains(tensor);
  }
  /// Whether all items have the same value, which needs no product.
  bool isShared(mlir::Value value) { return kindOf(value) != Kind::Own; }
  /// Whether it also follows from a tensor that may be trained.
  bool isTrained(mlir::Value value) { return kindOf(value) == Kind::Trained; }

private:
  /// A value's is the last of its operands'.
  enum class Kind : uint8_t { Fixed, Trained, Own };

  Kind kindOf(mlir::Value value);

  llvm::DenseSet<phase::TensorOp> written;
  llvm::DenseMap<mlir::Operation *, Kind> kinds;
};

/// Computes an element of a shared array again in another kernel, without the
/// others if that is easy. `index` counts in row-major order.
mlir::Value computeElement(mlir::OpBuilder &builder, mlir::Value vector,
                           mlir::Value index);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_SHAREDVALUES_H
