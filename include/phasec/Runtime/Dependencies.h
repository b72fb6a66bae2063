// Which commands must wait for which.

#ifndef PHASEC_RUNTIME_DEPENDENCIES_H
#define PHASEC_RUNTIME_DEPENDENCIES_H

#include "phasec/Runtime/Device.h"

namespace phasec::runtime {

/// For each command, the earlier ones that it waits for, less those that it
/// waits for through another. Two commands conflict where they touch the same
/// bytes, unless both read them or both accumulate into one buffer.
std::vector<std::vector<size_t>>
findDependencies(std::span<const Kernel> kernels,
                 std::span<const Command> commands);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_DEPENDENCIES_H
