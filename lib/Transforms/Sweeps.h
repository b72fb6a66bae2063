// Adds a kernel that fills shared tables for a later one.

#ifndef PHASEC_TRANSFORMS_SWEEPS_H
#define PHASEC_TRANSFORMS_SWEEPS_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::transforms {

/// A kernel of `rows` items and an empty body, which runs before `reader` in
/// each program. `phase-pull-back-sweeps` removes it if nothing reads what it
/// writes.
phase::KernelOp addSweepBefore(phase::KernelOp reader, const llvm::Twine &name,
                               int64_t rows, mlir::SymbolTable &symbols);

/// The same for one that runs after `writer`.
phase::KernelOp addSweepAfter(phase::KernelOp writer, const llvm::Twine &name,
                              int64_t rows, mlir::SymbolTable &symbols);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_SWEEPS_H
