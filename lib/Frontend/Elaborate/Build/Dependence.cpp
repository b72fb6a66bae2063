// What the values of a kernel that is being built follow from.

#include "Elaborate/Build/Dependence.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SetVector.h"

using namespace phasec;

llvm::SmallVector<mlir::Value> frontend::variablesOf(mlir::ValueRange roots) {
  llvm::SetVector<mlir::Value> values;
  values.insert_range(roots);
  llvm::SmallVector<mlir::Value> variables;
  for (size_t next = 0; next < values.size(); ++next) {
    mlir::Operation *source = values[next].getDefiningOp();
    if (!source || !mlir::isMemoryEffectFree(source)) {
      variables.push_back(values[next]);
      continue;
    }
    llvm::DenseSet<mlir::Block *> inside;
    source->walk([&](mlir::Block *block) { inside.insert(block); });
    source->walk([&](mlir::Operation *op) {
      for (mlir::Value operand : op->getOperands())
        if (!inside.contains(operand.getParentBlock()))
          values.insert(operand);
    });
  }
  return variables;
}
