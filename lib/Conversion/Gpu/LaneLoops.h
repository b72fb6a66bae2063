// Loops whose iterations an item's lanes can share.

#ifndef PHASEC_CONVERSION_GPU_LANELOOPS_H
#define PHASEC_CONVERSION_GPU_LANELOOPS_H

#include "phasec/Dialect/Phase/Search.h"

#include "llvm/ADT/SetVector.h"

namespace phasec::conversion {

/// Whether nothing inside an op needs the warp or the block.
bool worksAlone(mlir::Operation *op);

/// A loop over the positions that a search finds. No test depends on the
/// outcome of an earlier one, so many lanes can make them at once.
struct Filter : phase::Search {
  /// `op` is the loop around the search.
  static std::optional<Filter> match(mlir::Operation *op);

  /// How many positions each of an item's lanes tests in one go.
  int64_t countTestsAtOnce(int64_t lanes);

  /// The search's other carried values, such as a `t` that each position adds
  /// to, and the few ops that advance them.
  llvm::SmallVector<unsigned> state;
  llvm::SetVector<mlir::Operation *> recurrence;
};

/// The same for a filter that gives a pool its samples, if a test made in one
/// window holds in the next.
std::optional<Filter> matchLookahead(mlir::Operation *op, int64_t lanes);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_LANELOOPS_H
