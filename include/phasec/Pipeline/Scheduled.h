// A program that has been divided into launches, with the choices that were
// made on the way.

#ifndef PHASEC_PIPELINE_SCHEDULED_H
#define PHASEC_PIPELINE_SCHEDULED_H

#include "phasec/CostModel/Chooser.h"
#include "phasec/Pipeline/Compiler.h"
#include "phasec/Pipeline/Passes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace phasec::pipeline {

struct Scheduled {
  /// Runs the front end and the scheduling passes, under the request's schedule
  /// file.
  static llvm::Expected<Scheduled> create(const frontend::Request &request,
                                          const TargetInfo &machine,
                                          AfterPass afterPass = nullptr);

  std::unique_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  costmodel::Chooser chooser;
};

/// Uses up a module of scheduled kernels.
llvm::Expected<Compiled> lowerKernels(mlir::ModuleOp module,
                                      const frontend::Sources &sources,
                                      const TargetInfo &machine,
                                      const CompileOptions &options);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_SCHEDULED_H
