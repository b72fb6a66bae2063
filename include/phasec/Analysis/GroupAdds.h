// Adds that a group of neighbouring items all make to one row.

#ifndef PHASEC_ANALYSIS_GROUPADDS_H
#define PHASEC_ANALYSIS_GROUPADDS_H

#include "mlir/IR/Operation.h"

namespace phasec::analysis {

/// How many neighbouring items of a scheduled kernel are sure to add to the
/// same row by this op; 0 for few.
int64_t groupOfAdd(mlir::Operation *op);

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_GROUPADDS_H
