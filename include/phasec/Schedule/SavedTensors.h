// What a forward pass that runs by itself keeps for its backward pass.

#ifndef PHASEC_SCHEDULE_SAVEDTENSORS_H
#define PHASEC_SCHEDULE_SAVEDTENSORS_H

#include "mlir/IR/Value.h"

namespace phasec::schedule {

/// Whether a top-level value of a kernel is better kept than computed again.
bool isWorthSaving(mlir::Value value);

/// Whether a GPU rounds it to `f16` for each use, and it is long enough to be
/// smaller in that form, with a unit.
bool isSavedAsHalf(mlir::Value value);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_SAVEDTENSORS_H
