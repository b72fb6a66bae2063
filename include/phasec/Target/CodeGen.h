// From an LLVM module to PTX or to the host's machine code.

#ifndef PHASEC_TARGET_CODEGEN_H
#define PHASEC_TARGET_CODEGEN_H

#include "phasec/TargetInfo/TargetInfo.h"

#include "llvm/Support/Error.h"

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace phasec::target {

/// Gives a module the machine's triple and data layout, and cleans it up. The
/// lowering has already unrolled and vectorised, so this does neither.
llvm::Error optimize(llvm::Module &module, const TargetInfo &machine);

// These take a module that `optimize` has prepared, and use it up.

llvm::Expected<std::string> emitPtx(llvm::Module &module,
                                    const TargetInfo &machine);

/// A relocatable object for the host's CPU.
llvm::Expected<std::string> emitObject(llvm::Module &module);

} // namespace phasec::target

#endif // PHASEC_TARGET_CODEGEN_H
