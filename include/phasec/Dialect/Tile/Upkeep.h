// The attributes that ask for a kind of upkeep of narrow copies, or serve it.

#ifndef PHASEC_DIALECT_TILE_UPKEEP_H
#define PHASEC_DIALECT_TILE_UPKEEP_H

#include "llvm/ADT/StringRef.h"

namespace phasec::tile {

/// On a module whose tensors seldom change, but may do so between any calls.
inline constexpr llvm::StringLiteral reviewedName = "tile.reviewed";

/// On a `phase.table` that is read once, and should leave the cache to others.
inline constexpr llvm::StringLiteral streamedName = "streamed";

} // namespace phasec::tile

#endif // PHASEC_DIALECT_TILE_UPKEEP_H
