// Takes each of a program's launches through one stage, on all cores.

#ifndef PHASEC_TARGET_PARALLEL_H
#define PHASEC_TARGET_PARALLEL_H

#include "phasec/Runtime/Device.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace phasec::target {

class Progress;

/// Gives a launch's next image. `worker` is below the number of launches, and
/// no two calls have the same one at once.
using ConvertImage = llvm::function_ref<llvm::Expected<std::string>(
    const runtime::Binary &input, size_t worker)>;

/// Binaries with the same entry are converted once. Of several errors, it gives
/// the first launch's. `stage` is for `progress`, which may be null.
llvm::Expected<std::vector<runtime::Binary>>
convertInParallel(llvm::ArrayRef<runtime::Binary> inputs, const char *stage,
                  Progress *progress, ConvertImage convert);

} // namespace phasec::target

#endif // PHASEC_TARGET_PARALLEL_H
