// From source to an object file and its C header.

#ifndef PHASEC_PIPELINE_OBJECT_H
#define PHASEC_PIPELINE_OBJECT_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Safetensors.h"
#include "phasec/Target/Platform.h"

#include "llvm/ADT/ArrayRef.h"

namespace phasec::pipeline {

/// An entry for each kernel and train block, on the caller's arrays.
llvm::Expected<std::vector<frontend::Entry>>
listEntries(const frontend::Sources &sources);

struct ObjectFiles {
  std::string object, header;
};

/// `name` is any text; what the C names begin with is made from it. If `model`
/// has no tensors, they take their initial values at run time. Unless
/// `withSource`, the object has no source text, and no paths but files' names.
llvm::Expected<ObjectFiles> compileObject(const frontend::Request &request,
                                          llvm::ArrayRef<TargetInfo> machines,
                                          const target::Platform &platform,
                                          llvm::StringRef name,
                                          runtime::Safetensors model,
                                          bool withSource);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_OBJECT_H
