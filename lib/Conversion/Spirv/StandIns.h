// Instructions that the dialect cannot spell. `serializeShaders` writes them in
// the place of ops that shaders have no other use for.

#ifndef PHASEC_CONVERSION_SPIRV_STANDINS_H
#define PHASEC_CONVERSION_SPIRV_STANDINS_H

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace phasec::conversion {

/// These pass over a NaN.
using NMaxOp = mlir::spirv::GLFMaxOp;
using NMinOp = mlir::spirv::GLFMinOp;
/// With zero for its last operand.
using AtomicLoadOp = mlir::spirv::AtomicXorOp;

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_STANDINS_H
