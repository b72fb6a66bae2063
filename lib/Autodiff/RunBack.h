// Scans whose backward pass can recover each carried value from the next.

#ifndef PHASEC_LIB_AUTODIFF_RUNBACK_H
#define PHASEC_LIB_AUTODIFF_RUNBACK_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

/// On a sweep's backward kernel, the name of that sweep.
inline constexpr llvm::StringLiteral pullsBack = "pulls_back";

/// Whether all that the scan's derivative needs of its carried values is
/// running products. Such a scan needs no checkpoints.
bool canRunBack(phase::ScanOp scan);

/// Leaves such a scan to `phase-run-back`.
void markToRunBack(phase::ScanOp scan);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_RUNBACK_H
