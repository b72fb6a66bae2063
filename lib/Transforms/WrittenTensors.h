// The tensors whose reads have to stay where they are.

#ifndef PHASEC_TRANSFORMS_WRITTENTENSORS_H
#define PHASEC_TRANSFORMS_WRITTENTENSORS_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::transforms {

/// Their names. A table is as it was when the kernel began, so a read of one of
/// these comes before the write.
inline llvm::DenseSet<mlir::Attribute> writtenTensors(tile::KernelOp kernel) {
  llvm::DenseSet<mlir::Attribute> written;
  kernel.walk([&](phase::SinkOp sink) {
    written.insert(sink.getTensorAttr().getAttr());
  });
  return written;
}

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_WRITTENTENSORS_H
