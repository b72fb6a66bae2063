// Object files that hold a whole program, for libphasec_runtime to run.

#ifndef PHASEC_TARGET_OBJECT_H
#define PHASEC_TARGET_OBJECT_H

#include "phasec/Runtime/Object.h"
#include "phasec/Target/Platform.h"

#include "llvm/Support/Error.h"

namespace phasec::target {

/// What an object that is named `name` exports.
std::string objectSymbol(llvm::StringRef name);

/// A relocatable object that defines one `phasec_object`. Each variant has what
/// `compileKernels` gave for its machine, and `weights` is a safetensors file.
llvm::Expected<std::string> writeObject(llvm::StringRef name,
                                        runtime::Bundle bundle,
                                        llvm::StringRef weights,
                                        const Platform &platform);

} // namespace phasec::target

#endif // PHASEC_TARGET_OBJECT_H
