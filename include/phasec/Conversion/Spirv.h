// From kernels in the simt dialect to SPIR-V for Vulkan.

#ifndef PHASEC_CONVERSION_SPIRV_H
#define PHASEC_CONVERSION_SPIRV_H

#include "phasec/Transforms/TargetOption.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Error.h"

namespace phasec::conversion {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Simt/SpirvPasses.h.inc"

/// Lets a context load what these passes make.
void registerSpirvDialects(mlir::DialectRegistry &registry);

// These take a module that `lower-simt-to-spirv` has left.

/// Renames the only shader. Gives its entry point, which has the attributes
/// that its kernel had.
mlir::Operation *nameShader(mlir::ModuleOp module, llvm::StringRef name);

/// The bytes of a `.spv` file.
llvm::Expected<std::string> serializeShaders(mlir::ModuleOp module);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_H
