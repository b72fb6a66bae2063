// Gives a GPU kernel more registers where its schedule's limit would make it
// spill much.

#ifndef PHASEC_LIB_TARGET_REGISTERS_H
#define PHASEC_LIB_TARGET_REGISTERS_H

#include "phasec/TargetInfo/TargetInfo.h"

namespace llvm {
class Function;
} // namespace llvm

namespace phasec::target {

/// Lowers the blocks that an optimised kernel promises for a multiprocessor. A
/// schedule is chosen from a guess at the values that are alive at once, and
/// here they can be counted.
void relaxRegisterLimit(llvm::Function &kernel, const TargetInfo &machine);

} // namespace phasec::target

#endif // PHASEC_LIB_TARGET_REGISTERS_H
