// Which inputs of a program a derivative of one of its results can reach.

#ifndef PHASEC_LIB_PIPELINE_INFLUENCE_H
#define PHASEC_LIB_PIPELINE_INFLUENCE_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::pipeline {

/// The tensors, arguments among them, from which a chain of float operations
/// leads to `result`. A `detach`, a comparison or an integer breaks a chain; a
/// slope that is merely zero, as that of `floor`, does not.
llvm::SmallVector<phase::TensorOp> findInfluences(phase::ProgramOp program,
                                                  phase::TensorOp result);

} // namespace phasec::pipeline

#endif // PHASEC_LIB_PIPELINE_INFLUENCE_H
