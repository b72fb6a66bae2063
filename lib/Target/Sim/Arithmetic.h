// The simt ops on numbers that the host has no instruction for.

#ifndef PHASEC_LIB_TARGET_SIM_ARITHMETIC_H
#define PHASEC_LIB_TARGET_SIM_ARITHMETIC_H

#include "Thread.h"

#include <vector>

namespace phasec::target::sim {

/// An approximate function's error depends only on its operand. It is not the
/// hardware's own, but a program that the one breaks, the other is likely to
/// break too.
std::vector<Export> arithmeticFunctions();

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_ARITHMETIC_H
