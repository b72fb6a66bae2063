// Rewrites a kernel into the few shapes that flattening knows.

#ifndef PHASEC_SCHEDULE_FLATTEN_PREPARE_H
#define PHASEC_SCHEDULE_FLATTEN_PREPARE_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// The kernel computes the same afterwards, and:
/// - its sample maps only stack;
/// - a guarded scan has a spread result only if it also reads a spread array of
///   its count's length, whose layout it can share;
/// - its writes follow all the ops that compute the counts of layouts.
void prepareForFlattening(phase::KernelOp kernel);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_PREPARE_H
