// How far along a block's chains of products each of its ops is.

#ifndef PHASEC_ANALYSIS_DEPTHS_H
#define PHASEC_ANALYSIS_DEPTHS_H

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::analysis {

/// An op's operands, and what its regions capture.
llvm::SetVector<mlir::Value> valuesUsedBy(mlir::Operation *op);

class Depths {
public:
  explicit Depths(mlir::Block &block);

  /// The products in the longest chain that leads to it.
  int64_t of(mlir::Operation *op) const { return depths.lookup(op); }

  /// Whether this is a wide sum to which a later layer adds. If it waited for
  /// that, so would all that its terms are made of.
  bool isPartialSum(mlir::Operation *op) const;

private:
  llvm::DenseMap<mlir::Operation *, int64_t> depths;
};

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_DEPTHS_H
