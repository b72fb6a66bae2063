// What the host's CPU can do.

#ifndef PHASEC_TARGET_HOST_H
#define PHASEC_TARGET_HOST_H

#include "phasec/Target/Machine.h"

#include <string>

namespace phasec::target {

/// The f32 lanes of a vector register: 16 with AVX-512, 8 with AVX2, else 4.
int vectorWidth(Machine machine);

/// LLVM's feature string, in a fixed order.
std::string hostFeatures();

} // namespace phasec::target

#endif // PHASEC_TARGET_HOST_H
