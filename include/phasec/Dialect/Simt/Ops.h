// The simt dialect: what one thread of a GPU does.

#ifndef PHASEC_DIALECT_SIMT_OPS_H
#define PHASEC_DIALECT_SIMT_OPS_H

#include "phasec/Dialect/Simt/Kinds.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Simt/Dialect.h.inc"

#define GET_OP_CLASSES
#include "Simt/Ops.h.inc"

namespace phasec::simt {

/// Whether a pair holds the bits of `bf16`, and not `f16`.
bool isBf16(mlir::Value pair);

/// The simt ops inside an op, in order.
llvm::SmallVector<mlir::Operation *> collectOps(mlir::Operation *root);

} // namespace phasec::simt

#endif // PHASEC_DIALECT_SIMT_OPS_H
