// Linking objects into the running process.

#ifndef PHASEC_LIB_TARGET_LOADER_H
#define PHASEC_LIB_TARGET_LOADER_H

#include "Sim/Thread.h"
#include "phasec/Runtime/Device.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace phasec::target {

struct Library {
  /// The address of each binary's entry.
  std::vector<void *> entries;
  /// Keeps the code in memory.
  std::shared_ptr<void> owner;

  template <typename Function>
  std::vector<Function> functions() const {
    std::vector<Function> result;
    for (void *entry : entries)
      result.push_back(reinterpret_cast<Function>(entry));
    return result;
  }
};

/// The objects may call the C library, and `exports`. Binaries with the same
/// entry are loaded once.
llvm::Expected<Library> loadObjects(llvm::ArrayRef<runtime::Binary> binaries,
                                    llvm::ArrayRef<sim::Export> exports);

} // namespace phasec::target

#endif // PHASEC_LIB_TARGET_LOADER_H
