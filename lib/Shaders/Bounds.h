// Finds integers that cannot be negative or large, and so need no check.

#ifndef PHASEC_LIB_SHADERS_BOUNDS_H
#define PHASEC_LIB_SHADERS_BOUNDS_H

#include "mlir/IR/Value.h"

namespace phasec::shaders {

/// Whether every element of an integer is known to lie in `0..end`.
bool isWithin(mlir::Value value, int64_t end);

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_BOUNDS_H
