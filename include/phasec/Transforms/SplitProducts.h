// Marks for products on matrix units whose layout is unknown. There, each
// operand is *split* into two `f16`, which is nearly as exact as `f32`. So all
// passes treat such a product as one in `f32`.

#ifndef PHASEC_TRANSFORMS_SPLITPRODUCTS_H
#define PHASEC_TRANSFORMS_SPLITPRODUCTS_H

#include "llvm/ADT/StringRef.h"

namespace phasec::transforms {

/// On a module whose precision and machine allow that.
inline constexpr llvm::StringLiteral splitsProducts = "tile.splits_products";

/// On the loop that `expand-products` makes of such a product. The loop runs
/// as it is wherever a subgroup's lanes have parted.
inline constexpr llvm::StringLiteral isSplitProduct = "tile.split_product";

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_SPLITPRODUCTS_H
