// The `arith` and `math` ops as expressions, with the interpreter's meaning.

#ifndef PHASEC_LIB_SHADERS_ELEMENTWISE_H
#define PHASEC_LIB_SHADERS_ELEMENTWISE_H

#include "Preamble.h"

namespace phasec::shaders {

/// Whether every language can apply the op to whole vectors.
bool takesVectors(mlir::Operation *op);

/// Whether one operand of such an op may be a scalar instead.
bool broadcasts(mlir::Operation *op);

/// Applies an op to scalars, or to vectors of `size` elements. Absent for an op
/// that Phase does not use.
std::optional<Expression>
spellElementwise(mlir::Operation *op, ArrayRef<Expression> operands,
                 int64_t size, const Spelling &spelling, Preamble &preamble);

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_ELEMENTWISE_H
