// Turning a GPU kernel into host code that the simulator can run.

#ifndef PHASEC_LIB_TARGET_SIM_RETARGET_H
#define PHASEC_LIB_TARGET_SIM_RETARGET_H

#include "llvm/Support/Error.h"

namespace llvm {
class Function;
} // namespace llvm

namespace phasec::target::sim {

/// Takes the only function of a module that is optimised for NVPTX. Gives an
/// object that defines an `Entry` of the same name, and uses the module up.
llvm::Expected<std::string> emitForHost(llvm::Function &kernel);

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_RETARGET_H
