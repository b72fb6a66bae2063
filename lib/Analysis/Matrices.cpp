// The packed matrices that a launch multiplies by.

#include "phasec/Analysis/Matrices.h"

using namespace mlir;
using namespace phasec;

StringAttr analysis::nameOfMatrix(tile::MmaOp op) {
  return op.getMatrix()
      .getDefiningOp<phase::TableOp>()
      .getTensorAttr()
      .getAttr();
}

int64_t analysis::bytesOfMatrix(tile::MmaOp op) {
  return 2 * phase::sizeOf(phase::contentsOf(op.getMatrix()));
}

llvm::MapVector<StringAttr, tile::MmaOp>
analysis::matricesOf(tile::KernelOp kernel) {
  llvm::MapVector<StringAttr, tile::MmaOp> matrices;
  kernel.walk([&](tile::MmaOp op) { matrices[nameOfMatrix(op)] = op; });
  return matrices;
}

int64_t analysis::bytesOfMatrices(tile::KernelOp kernel) {
  int64_t total = 0;
  for (auto [name, op] : matricesOf(kernel))
    total += bytesOfMatrix(op);
  return total;
}
