// The C header of an object file.

#ifndef PHASEC_LIB_PIPELINE_HEADER_H
#define PHASEC_LIB_PIPELINE_HEADER_H

#include "phasec/Runtime/Object.h"

#include "llvm/ADT/StringRef.h"

namespace phasec::pipeline {

/// An identifier that C and C++ leave to programs, made from any text.
std::string prefixFor(llvm::StringRef name);

/// Declares the object, and a typed function for each kernel and train block.
std::string writeHeader(const std::string &prefix,
                        const runtime::Bundle &bundle, llvm::StringRef platform,
                        bool hasWeights);

} // namespace phasec::pipeline

#endif // PHASEC_LIB_PIPELINE_HEADER_H
