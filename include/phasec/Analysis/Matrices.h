// The packed matrices that a launch multiplies by.

#ifndef PHASEC_ANALYSIS_MATRICES_H
#define PHASEC_ANALYSIS_MATRICES_H

#include "phasec/Dialect/Tile/Ops.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::analysis {

mlir::StringAttr nameOfMatrix(tile::MmaOp op);
int64_t bytesOfMatrix(tile::MmaOp op);

/// One product for each matrix.
llvm::MapVector<mlir::StringAttr, tile::MmaOp>
matricesOf(tile::KernelOp kernel);
int64_t bytesOfMatrices(tile::KernelOp kernel);

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_MATRICES_H
