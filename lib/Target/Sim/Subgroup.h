// What the ops of a subgroup compute.

#ifndef PHASEC_LIB_TARGET_SIM_SUBGROUP_H
#define PHASEC_LIB_TARGET_SIM_SUBGROUP_H

#include "Thread.h"

#include <span>

namespace phasec::target::sim {

/// In the order of their lanes. Matrix ops need 32.
using Subgroup = std::span<Thread *const>;

// Each takes its operands from the threads, and leaves its results there.

void shuffle(Subgroup lanes, Collective kind);
void vote(Subgroup lanes, Collective kind);
void loadMatrices(Subgroup lanes);
void storeMatrices(Subgroup lanes);
void multiplyMatrices(Subgroup lanes);
void multiplyGroup(Subgroup lanes);

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_SUBGROUP_H
