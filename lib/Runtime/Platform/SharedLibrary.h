// Opening a driver's library at run time.

#ifndef PHASEC_LIB_RUNTIME_PLATFORM_SHAREDLIBRARY_H
#define PHASEC_LIB_RUNTIME_PLATFORM_SHAREDLIBRARY_H

#include "phasec/Runtime/Status.h"

namespace phasec::runtime::platform {

/// What this system calls the drivers' libraries.
extern const char *const cudaLibrary;
extern const char *const vulkanLibrary;

/// It is never unloaded, since a driver starts threads of its own.
class SharedLibrary {
public:
  /// Takes a path or a bare name. A failure is the system's own message, which
  /// names the library.
  static Result<SharedLibrary> open(const std::string &name);
  /// Whether there is such a library, even one that does not load.
  static bool isInstalled(const std::string &name);

  /// Null if the library has no such function.
  void *find(const char *function) const;

private:
  explicit SharedLibrary(void *handle) : handle(handle) {}

  void *handle;
};

} // namespace phasec::runtime::platform

#endif // PHASEC_LIB_RUNTIME_PLATFORM_SHAREDLIBRARY_H
