// Arithmetic on known scalars, with the results that run-time code gives.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_FOLD_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_FOLD_H

#include "Elaborate/Value.h"

namespace phasec::frontend {

/// These fail if an untyped integer overflows, or an integer is divided by 0.
std::optional<Scalar> fold(UnaryOp op, Element element, Scalar x);
std::optional<Scalar> fold(BinaryOp op, Element element, Scalar a, Scalar b);

/// Integers wrap; floats truncate and saturate.
Scalar foldConversion(Element from, Element to, Scalar x);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_FOLD_H
