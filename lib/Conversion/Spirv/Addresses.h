// Takes the constant term out of an address, which drivers do not always do.

#ifndef PHASEC_CONVERSION_SPIRV_ADDRESSES_H
#define PHASEC_CONVERSION_SPIRV_ADDRESSES_H

#include "ShaderBuilder.h"

namespace phasec::conversion {

/// A kernel's pointer to global or shared memory, as a shader's value plus a
/// multiple of `alignment`.
std::pair<Value, int64_t> splitAddress(ShaderBuilder &code, Value pointer,
                                       int64_t alignment);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_ADDRESSES_H
