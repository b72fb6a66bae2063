// Why the scheduler made a launch. Only explanations depend on it.

#ifndef PHASEC_SCHEDULE_LAUNCHKIND_H
#define PHASEC_SCHEDULE_LAUNCHKIND_H

#include "mlir/IR/Operation.h"

namespace phasec::schedule {

enum class LaunchKind : uint8_t {
  Whole,
  Fused,
  Items,
  Samples,
  Report,
  Sort,
  Narrow
};

/// As it is in a launch's name, and in the IR.
llvm::StringRef nameOf(LaunchKind kind);

/// These take a kernel of either dialect.
LaunchKind kindOf(mlir::Operation *kernel);
void setKind(mlir::Operation *kernel, LaunchKind kind);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_LAUNCHKIND_H
