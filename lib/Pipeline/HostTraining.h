// The programs for a host that trains a kernel itself.

#ifndef PHASEC_LIB_PIPELINE_HOSTTRAINING_H
#define PHASEC_LIB_PIPELINE_HOSTTRAINING_H

#include "phasec/Frontend/Request.h"

#include "mlir/IR/BuiltinOps.h"

namespace phasec::pipeline {

/// Adds the backward pass that the request's `host` asks for, if any, to what
/// the front end made of it.
llvm::Error addHostPrograms(mlir::ModuleOp module,
                            const frontend::Request &request, bool isGpu);

} // namespace phasec::pipeline

#endif // PHASEC_LIB_PIPELINE_HOSTTRAINING_H
