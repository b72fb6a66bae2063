// Makes one loop of things that were written out several times.

#ifndef PHASEC_SCHEDULE_LOOPS_ROLLCOPIES_H
#define PHASEC_SCHEDULE_LOOPS_ROLLCOPIES_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// The one of `options` that `index` numbers.
mlir::Value createChoice(mlir::ImplicitLocOpBuilder &builder, mlir::Value index,
                         mlir::ValueRange options);

/// If some loops of one block are independent, stack nothing, and differ only
/// in values that stay the same throughout each, replaces them by a map around
/// one such loop. Otherwise gives null.
phase::MapOp rollCopies(llvm::ArrayRef<mlir::Operation *> loops);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_LOOPS_ROLLCOPIES_H
