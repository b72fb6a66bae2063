// The scans whose backward pass a kernel's partition has a say in.

#ifndef PHASEC_AUTODIFF_LONGSCANS_H
#define PHASEC_AUTODIFF_LONGSCANS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

/// The scans that are too long to keep every iteration, and that can run back
/// from their final state in place of keeping checkpoints.
llvm::SmallVector<phase::ScanOp>
findScansThatCanRunBack(phase::KernelOp kernel);

} // namespace phasec::autodiff

#endif // PHASEC_AUTODIFF_LONGSCANS_H
