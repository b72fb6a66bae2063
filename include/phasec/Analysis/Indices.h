// How large an index can be.

#ifndef PHASEC_ANALYSIS_INDICES_H
#define PHASEC_ANALYSIS_INDICES_H

#include "mlir/IR/Value.h"

namespace phasec::analysis {

/// Whether an index in a launch is sure to lie from 0 up to below `size`, for
/// the items that reach it.
bool isBelow(mlir::Value index, int64_t size);

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_INDICES_H
