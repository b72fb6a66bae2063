// Reads and writes which of a product's operands absorb.

#include "phasec/Dialect/Phase/Accuracy.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

Unused phase::absorption(Operation *op, unsigned operand) {
  auto levels = op->getAttrOfType<DenseI8ArrayAttr>(absorbsName);
  return levels && operand < levels.size()
             ? static_cast<Unused>(levels[operand])
             : Unused::Nothing;
}

void phase::absorb(Operation *op, unsigned operand, Unused unused) {
  if (unused <= absorption(op, operand))
    return;
  SmallVector<int8_t> levels;
  for (unsigned each = 0; each < op->getNumOperands(); ++each)
    levels.push_back(
        static_cast<int8_t>(each == operand ? unused : absorption(op, each)));
  op->setAttr(absorbsName, DenseI8ArrayAttr::get(op->getContext(), levels));
}
