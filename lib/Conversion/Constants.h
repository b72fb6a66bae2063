// Arrays of constants in a GPU's global memory.

#ifndef PHASEC_CONVERSION_CONSTANTS_H
#define PHASEC_CONVERSION_CONSTANTS_H

#include "IrBuilder.h"

namespace phasec::conversion {

/// A pointer to the elements' bits, each as a `word`. They are defined beside
/// the kernel that is being built, once.
Value addressOfConstants(IrBuilder &code, mlir::DenseElementsAttr values,
                         Type word);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_CONSTANTS_H
