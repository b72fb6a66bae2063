// Changes to ops with regions that MLIR cannot make in place.

#ifndef PHASEC_LIB_AUTODIFF_EDITREGIONS_H
#define PHASEC_LIB_AUTODIFF_EDITREGIONS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

/// Replaces `op` by one that has more results from `position` on. Its regions
/// must already yield them.
mlir::Operation *insertResults(mlir::Operation *op, unsigned position,
                               mlir::TypeRange types);

/// Replaces a map or a scan by one that also stacks `rows`, values of its body,
/// from result `position` on.
mlir::Operation *insertStacked(mlir::Operation *loop, unsigned position,
                               mlir::ValueRange rows);

/// Replaces `custom` by the ops of its primal region.
void inlinePrimal(phase::CustomOp custom);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_EDITREGIONS_H
