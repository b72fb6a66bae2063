// The compiler's passes, in order.

#ifndef PHASEC_PIPELINE_PASSES_H
#define PHASEC_PIPELINE_PASSES_H

#include "phasec/CostModel/Chooser.h"
#include "phasec/Frontend/Request.h"
#include "phasec/TargetInfo/TargetInfo.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace phasec::pipeline {

/// Every dialect that the passes read or write.
void registerDialects(mlir::DialectRegistry &registry);

/// For one thread, with those dialects and their translations to LLVM IR.
std::unique_ptr<mlir::MLIRContext> createContext();

/// From the front end's module to one that the interpreter can run.
void addReferencePasses(mlir::OpPassManager &passes);

/// From the front end's module to scheduled tile kernels and a plan.
void addSchedulePasses(mlir::OpPassManager &passes,
                       costmodel::Chooser &chooser);

/// Carries out the kernels' schedules, within the tile dialect.
void addLayoutPasses(mlir::OpPassManager &passes, const TargetInfo &machine);

/// From there to the LLVM dialect, or for Vulkan to the SPIR-V dialect.
void addLoweringPasses(mlir::OpPassManager &passes, const TargetInfo &machine,
                       bool isSimulated);

/// Is given the name of a pass that has run, and the module.
using AfterPass = llvm::function_ref<void(llvm::StringRef, mlir::Operation *)>;

/// Runs the passes that `add` adds. An error is shown at its line of `sources`.
llvm::Error runPasses(mlir::ModuleOp module, const frontend::Sources &sources,
                      llvm::function_ref<void(mlir::OpPassManager &)> add,
                      AfterPass afterPass = nullptr);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_PASSES_H
