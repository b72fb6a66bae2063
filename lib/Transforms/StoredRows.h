// Finds the loops that only copy a buffer to or from an item's stored row, and
// replaces them.

#ifndef PHASEC_TRANSFORMS_STOREDROWS_H
#define PHASEC_TRANSFORMS_STOREDROWS_H

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::transforms {

struct RowCopy {
  mlir::scf::ForOp loop;
  /// A table if the row fills the buffer, and else a sink.
  mlir::Value handle;

  bool fillsBuffer() const {
    return mlir::isa<phase::TableType>(handle.getType());
  }
};

llvm::SmallVector<RowCopy> findRowCopies(tile::AllocOp buffer);

/// Has the buffer's users work on the row itself.
tile::ViewOp replaceByView(tile::AllocOp buffer, RowCopy copy);

/// For a buffer in shared memory, whose row can be moved whole.
void replaceByCopyOp(tile::AllocOp buffer, RowCopy copy);

/// Starts to fill a buffer in shared memory where the builder is, and waits
/// before its first use.
void copyIn(mlir::OpBuilder builder, mlir::Value handle, tile::AllocOp buffer);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_STOREDROWS_H
