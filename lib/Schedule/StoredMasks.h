// The conditions that a stored layer's backward pass reads as bits.

#ifndef PHASEC_SCHEDULE_STOREDMASKS_H
#define PHASEC_SCHEDULE_STOREDMASKS_H

#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::schedule {

/// Has the forward map make the comparisons of a layer with a constant, which
/// are all that the derivative of a ReLU needs, and adds them to `forwardOf`.
/// Two that mask one cotangent, as a ReLU's and a dropout's do, become one.
void storeMasks(phase::MapOp forward, phase::MapOp backward,
                llvm::MapVector<mlir::Value, mlir::Value> &forwardOf);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_STOREDMASKS_H
