// Orders the ops of a loop over chunks, so that few chunks are in registers.

#ifndef PHASEC_TRANSFORMS_ORDERCHUNKS_H
#define PHASEC_TRANSFORMS_ORDERCHUNKS_H

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::transforms {

/// `widthFor` says how wide chunks can be if so many are in registers at once.
/// This takes the order with the widest, and gives their width. Of such orders
/// it takes the one that fetches weights least often.
int64_t orderChunks(mlir::scf::ForOp loop,
                    llvm::function_ref<int64_t(int64_t live)> widthFor);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_ORDERCHUNKS_H
