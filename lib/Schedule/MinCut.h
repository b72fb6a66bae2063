// Chooses which values to store, so that others can be computed from them.

#ifndef PHASEC_SCHEDULE_MINCUT_H
#define PHASEC_SCHEDULE_MINCUT_H

#include "FlatBlock.h"

namespace phasec::schedule {

enum class Storage : uint8_t {
  /// The value can only be computed again.
  Never,
  /// It can be stored, or computed again.
  Either,
  /// It can be stored, but not computed again.
  Only
};

/// The values with the fewest scalars in all from which `wanted` can be
/// computed. Of equal choices, the one that leaves least to compute.
llvm::SmallVector<mlir::Value>
findMinCut(const FlatBlock &flat, llvm::ArrayRef<mlir::Value> wanted,
           llvm::function_ref<Storage(mlir::Value)> storageOf);

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_MINCUT_H
