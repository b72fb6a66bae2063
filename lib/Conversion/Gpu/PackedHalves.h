// Arithmetic on arrays that source has asked to be in `f16`, two elements to an
// instruction.

#ifndef PHASEC_CONVERSION_GPU_PACKEDHALVES_H
#define PHASEC_CONVERSION_GPU_PACKEDHALVES_H

#include "../IrBuilder.h"

namespace phasec::conversion {

/// The elements of the result of an op that has the mark `inHalves`. They are
/// `f32`, as the operands' are. No conversion is left between two such ops.
SmallVector<Value> computeInHalves(IrBuilder &code, Operation *op,
                                   ArrayRef<Value> left, ArrayRef<Value> right);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_PACKEDHALVES_H
