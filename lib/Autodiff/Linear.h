// Telling the linear part of a block from the primal part.

#ifndef PHASEC_LIB_AUTODIFF_LINEAR_H
#define PHASEC_LIB_AUTODIFF_LINEAR_H

#include "Dependence.h"

namespace phasec::autodiff {

/// Gives the values of `linear` loops and branches of their own. It leaves dead
/// code, whose removal makes each op either linear or primal.
void separate(mlir::Block &block, Dependence &linear);

/// Whether one loop's count is plainly no more than another's.
bool isAtMost(mlir::Value count, mlir::Value limit);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_LINEAR_H
