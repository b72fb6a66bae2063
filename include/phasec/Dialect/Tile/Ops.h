// The tile dialect: kernels as they are launched, and their schedules.

#ifndef PHASEC_DIALECT_TILE_OPS_H
#define PHASEC_DIALECT_TILE_OPS_H

#include "phasec/Dialect/Phase/Ops.h"

#include "Tile/Dialect.h.inc"
#include "Tile/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Tile/Types.h.inc"

#define GET_ATTRDEF_CLASSES
#include "Tile/Attributes.h.inc"

#define GET_OP_CLASSES
#include "Tile/Ops.h.inc"

namespace phasec::tile {

/// On a kernel that keeps narrow copies up to date. It seldom has more than one
/// item, and no schedule file knows of it.
inline constexpr llvm::StringLiteral upkeepName = "upkeep";

/// On a tensor that is added to products. It names a scalar that is more than
/// any of the elements.
inline constexpr llvm::StringLiteral boundName = "bound";

/// The elements of a narrowed array are below 2^top. A tight one has room for
/// two layers, with biases, before it could overflow.
inline constexpr int64_t tightTop = 5, highestTop = 15;

/// The elements of a matrix's copy are below 2^-this, so that a product adds at
/// most 4 to a top.
int64_t shrinkageOf(int64_t rows, int64_t columns);

/// Whether a GPU rounds nothing for this read, product, or write of a gradient.
bool isExact(mlir::Operation *access);

/// The exact reciprocal of a unit. That of zero is finite.
mlir::Value createInverse(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value unit);

} // namespace phasec::tile

#endif // PHASEC_DIALECT_TILE_OPS_H
