// The powers of two that bring an array into the range of `f16`.

#ifndef PHASEC_CONVERSION_GPU_UNITS_H
#define PHASEC_CONVERSION_GPU_UNITS_H

#include "../IrBuilder.h"

namespace phasec::conversion {

/// What a row is multiplied by, and its unit then, from the bits of its largest
/// element. Those have `digits` below the exponent.
std::pair<Value, Value> scaleFor(IrBuilder &code, Value peak, int64_t digits,
                                 int64_t bias);

/// `largest` is null at first.
Value largerSize(IrBuilder &code, Value largest, Value element);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_UNITS_H
