// How much of the host's memory this process may use.

#ifndef PHASEC_LIB_RUNTIME_HOSTLIMITS_H
#define PHASEC_LIB_RUNTIME_HOSTLIMITS_H

#include "phasec/Runtime/Status.h"

#include <cstdint>
#include <string_view>

namespace phasec::runtime {

/// What the process could still touch without being killed. It has mapped
/// `promised` bytes, which count even where they are not yet resident.
uint64_t usableMemory(uint64_t promised = 0);

/// Fails if the host has no room for a copy of a tensor.
Status checkHostMemory(uint64_t bytes, std::string_view tensor);

} // namespace phasec::runtime

#endif // PHASEC_LIB_RUNTIME_HOSTLIMITS_H
