// All of a program's kernels and train blocks, for the checks that need them.

#ifndef PHASEC_PIPELINE_WHOLEPROGRAM_H
#define PHASEC_PIPELINE_WHOLEPROGRAM_H

#include "phasec/Frontend/Lower.h"

namespace phasec::pipeline {

/// Each becomes an entry that is called with that many items, whatever the
/// request's entries are.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
lowerAll(frontend::Request request, mlir::MLIRContext &context,
         int64_t items = 1);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_WHOLEPROGRAM_H
