// The tensors whose reads have to stay where they are.

#ifndef PHASEC_ANALYSIS_WRITTENTENSORS_H
#define PHASEC_ANALYSIS_WRITTENTENSORS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::analysis {

/// A table is as it was when the kernel began, so a read of one of these comes
/// before the write.
inline llvm::DenseSet<phase::TensorOp> writtenTensors(mlir::Operation *kernel) {
  llvm::DenseSet<phase::TensorOp> written;
  kernel->walk(
      [&](phase::SinkOp sink) { written.insert(phase::tensorOf(sink)); });
  return written;
}

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_WRITTENTENSORS_H
