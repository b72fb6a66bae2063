// Correctly rounded quotients and roots, without a branch.

#ifndef PHASEC_CONVERSION_GPU_QUOTIENTS_H
#define PHASEC_CONVERSION_GPU_QUOTIENTS_H

#include "../IrBuilder.h"

namespace phasec::conversion {

/// `div.rn` and `sqrt.rn` call a slow subroutine for some operands. These
/// correct an approximation by its residual. Where an operand is beyond 2^126,
/// or so small (2^-102) that the residual is flushed, they stay approximate.
Value roundedQuotient(IrBuilder &code, Value x, Value y);
Value roundedRoot(IrBuilder &code, Value x);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_QUOTIENTS_H
