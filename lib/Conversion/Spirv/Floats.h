// Operations on floats that Vulkan defines too loosely to be used as they are.

#ifndef PHASEC_CONVERSION_SPIRV_FLOATS_H
#define PHASEC_CONVERSION_SPIRV_FLOATS_H

#include "ShaderBuilder.h"

#include "phasec/Dialect/Simt/Kinds.h"

namespace phasec::conversion::floats {

/// From an `f16`, or its bits, to an `f32`, and back with ties to even. Both
/// keep the subnormal numbers of `f16`.
Value widen(ShaderBuilder &code, Value half);
Value narrow(ShaderBuilder &code, Value x);

/// `a * b + c`, where the two terms nearly cancel.
Value residual(ShaderBuilder &code, Value a, Value b, Value c);

/// As `simt.approximate` and `simt.to_integer`.
Value approximate(ShaderBuilder &code, simt::Function function, Value x);
Value toInteger(ShaderBuilder &code, Value x, bool isUnsigned);

} // namespace phasec::conversion::floats

#endif // PHASEC_CONVERSION_SPIRV_FLOATS_H
