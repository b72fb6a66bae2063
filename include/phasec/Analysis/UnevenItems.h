// Launches whose items take very different times, as a picture's rays do.

#ifndef PHASEC_ANALYSIS_UNEVENITEMS_H
#define PHASEC_ANALYSIS_UNEVENITEMS_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::analysis {

/// Whether this is a long loop whose length may differ between items.
bool isUnevenLoop(mlir::Operation *op);

/// Whether a launch runs a call's items, and has such a loop. Equal shares of
/// its items are unequal work.
bool hasUnevenItems(tile::KernelOp kernel);

/// Whether each warp of such a launch takes more items whenever it is done with
/// its last. Its blocks hold weights, and so are too costly to be small and
/// many. No warp may wait for another.
bool takesItemsFreely(tile::KernelOp kernel);

} // namespace phasec::analysis

#endif // PHASEC_ANALYSIS_UNEVENITEMS_H
