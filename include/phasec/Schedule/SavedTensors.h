// What a forward pass that runs by itself keeps for its backward pass.

#ifndef PHASEC_SCHEDULE_SAVEDTENSORS_H
#define PHASEC_SCHEDULE_SAVEDTENSORS_H

#include "mlir/IR/Value.h"

namespace phasec::schedule {

/// Whether a top-level value of a kernel is better kept than computed again.
bool isWorthSaving(mlir::Value value);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_SAVEDTENSORS_H
