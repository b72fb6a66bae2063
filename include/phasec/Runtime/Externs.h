// The externs that a host must supply before it runs a program.

#ifndef PHASEC_RUNTIME_EXTERNS_H
#define PHASEC_RUNTIME_EXTERNS_H

#include "phasec/Runtime/Plan.h"

namespace phasec::runtime {

/// The externs that one of the plan's programs reads, itself or by way of what
/// "@refresh" derives. Those of `training` have defaults, and are left out.
std::vector<const Buffer *> externsReadBy(const Plan &plan,
                                          const Program &program);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_EXTERNS_H
