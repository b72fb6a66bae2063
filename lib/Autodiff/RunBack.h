// Scans whose backward pass can recover each carried value from the next.

#ifndef PHASEC_LIB_AUTODIFF_RUNBACK_H
#define PHASEC_LIB_AUTODIFF_RUNBACK_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

/// Marks the scan for `phase-run-back`, if all that its derivative needs of its
/// carried values is running products. Such a scan needs no checkpoints.
bool markToRunBack(phase::ScanOp scan);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_RUNBACK_H
