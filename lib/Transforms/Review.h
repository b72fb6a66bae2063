// Adds the programs of a review, which phasec/Abi/Review.h describes.

#ifndef PHASEC_TRANSFORMS_REVIEW_H
#define PHASEC_TRANSFORMS_REVIEW_H

#include "Copies.h"

namespace phasec::transforms {

/// `all` has each master's copies, which must count in units.
void addReview(mlir::ModuleOp module, mlir::SymbolTable &symbols,
               llvm::ArrayRef<Copies *> all);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_REVIEW_H
