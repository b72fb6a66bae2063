// The simt dialect's enumerations and attribute names, without its ops.

#ifndef PHASEC_DIALECT_SIMT_KINDS_H
#define PHASEC_DIALECT_SIMT_KINDS_H

#include "mlir/IR/BuiltinAttributes.h"

#include "Simt/Kinds.h.inc"

namespace phasec::simt {

inline constexpr unsigned globalSpace = 1, sharedSpace = 3;

/// Of a kernel: the threads of a block, and the blocks that must be resident.
inline constexpr llvm::StringLiteral threadsAttribute = "simt.threads",
                                     blocksAttribute = "simt.blocks";

} // namespace phasec::simt

#endif // PHASEC_DIALECT_SIMT_KINDS_H
