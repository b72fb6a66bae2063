// A plan as bytes, and the rules that every plan obeys.

#ifndef PHASEC_RUNTIME_PLANFORMAT_H
#define PHASEC_RUNTIME_PLANFORMAT_H

#include "phasec/Runtime/Plan.h"
#include "phasec/Runtime/Status.h"

#include <string_view>

namespace phasec::runtime {

/// Raise this, and `objectVersion`, with any change to `Plan`.
inline constexpr uint32_t planVersion = 5;

/// Checks every index, size and offset that the runtime relies on.
Status validate(const Plan &plan);

std::string serialize(const Plan &plan);

/// The result is valid, whatever the bytes are.
Result<Plan> deserializePlan(std::string_view bytes);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_PLANFORMAT_H
