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

/// The shared memory that `simt.product` needs for a lane, with tiles of `n`
/// outputs and `k` inputs.
constexpr int64_t productBytes(int64_t n, int64_t k) {
  return 4 * std::max(n, k);
}

/// On a `math.fma` whose two terms nearly cancel. It must round only once,
/// where a machine may round the product of any other.
inline constexpr llvm::StringLiteral cancelsAttribute = "simt.cancels";

} // namespace phasec::simt

#endif // PHASEC_DIALECT_SIMT_KINDS_H
