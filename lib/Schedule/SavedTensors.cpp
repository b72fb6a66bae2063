// Keeps an encoding for the network after it, as a cut does within one kernel.

#include "phasec/Schedule/SavedTensors.h"

#include "RayLoops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A larger value costs more to write and read than its table rows do.
static constexpr int64_t largestKept = 256;

bool schedule::isWorthSaving(Value value) {
  Operation *op = value.getDefiningOp();
  return isa<MapOp>(op) && !isRayLoop(op) && workOf(op).table &&
         getElementTypeOrSelf(value).isF32() &&
         sizeOf(value.getType()) <= largestKept &&
         workOf(op->getParentOp()).hasProduct();
}

bool schedule::isSavedAsHalf(Value value) {
  return narrowType(value.getDefiningOp()).isF16() &&
         sizeOf(value.getType()) >= 4 &&
         llvm::all_of(value.getUsers(), feedsOnlyProducts);
}
