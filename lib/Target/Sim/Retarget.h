// Turning a GPU kernel into host code that the simulator can run.

#ifndef PHASEC_LIB_TARGET_SIM_RETARGET_H
#define PHASEC_LIB_TARGET_SIM_RETARGET_H

#include "phasec/TargetInfo/TargetInfo.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Function;
} // namespace llvm

namespace phasec::target::sim {

/// Takes a kernel that `lower-simt-to-simulator` left, once it is optimised.
/// Gives an object that defines an `Entry` of the same name, and uses the
/// module up.
llvm::Expected<std::string> emitForHost(llvm::Function &kernel,
                                        const TargetInfo &machine);

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_RETARGET_H
