// The translations of a kernel's ops without regions. Each reads its operands
// from the builder's `values`, and leaves its results there.

#ifndef PHASEC_CONVERSION_SPIRV_TRANSLATE_H
#define PHASEC_CONVERSION_SPIRV_TRANSLATE_H

#include "ShaderMemory.h"

#include "phasec/Dialect/Simt/Ops.h"

namespace phasec::conversion {

/// An op that only computes.
mlir::LogicalResult translateArithmetic(ShaderBuilder &code,
                                        mlir::Operation *op);

mlir::LogicalResult translateSimt(ShaderBuilder &code, ShaderMemory &memory,
                                  mlir::Operation *op);

void translateProduct(ShaderBuilder &code, ShaderMemory &memory,
                      simt::ProductOp op);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_TRANSLATE_H
