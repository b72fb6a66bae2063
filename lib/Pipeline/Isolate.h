// Gives each launch a module of its own, so that they can be lowered apart.

#ifndef PHASEC_LIB_PIPELINE_ISOLATE_H
#define PHASEC_LIB_PIPELINE_ISOLATE_H

#include "phasec/Runtime/Device.h"

#include "mlir/IR/BuiltinOps.h"

namespace phasec::pipeline {

/// Takes the kernels out of the module, and gives each one's bytecode with the
/// name that its function is to have. Launches that differ only in which
/// tensors they use get the same, which is the first one's.
std::vector<runtime::Binary> isolateLaunches(mlir::ModuleOp module);

} // namespace phasec::pipeline

#endif // PHASEC_LIB_PIPELINE_ISOLATE_H
