// What the host's CPU can do.

#ifndef PHASEC_TARGET_HOST_H
#define PHASEC_TARGET_HOST_H

#include <string>

namespace phasec::target {

/// LLVM's feature string, in a fixed order.
std::string hostFeatures();

} // namespace phasec::target

#endif // PHASEC_TARGET_HOST_H
