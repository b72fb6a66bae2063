// Loads OpenEXR from within phasec. Debian has no static archive of it, and
// other systems have other versions or none. So phasec carries the shared
// objects, and stays one file.

#include "OpenExr.h"

#include <cerrno>
#include <cstring>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace phasec::runtime;

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define PHASEC_CARRY(name, path)                                               \
  asm(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name          \
      "End:\n.popsection");                                                    \
  extern "C" [[gnu::visibility("hidden")]] const char name[], name##End[]
// NOLINTEND(bugprone-macro-parentheses)

PHASEC_CARRY(carriedIex, PHASEC_IEX);
PHASEC_CARRY(carriedIlmThread, PHASEC_ILMTHREAD);
PHASEC_CARRY(carriedImath, PHASEC_IMATH);
PHASEC_CARRY(carriedOpenExr, PHASEC_OPENEXR);
PHASEC_CARRY(carriedCalls, PHASEC_CALLS);

namespace phasec::scene {

/// The file stays open, since the loader knows an object by its path.
static Result<void *> loadFromMemory(std::string_view object) {
  int file = memfd_create("openexr", MFD_CLOEXEC);
  if (file < 0 ||
      write(file, object.data(), object.size()) != std::ssize(object))
    return error(std::strerror(errno));
  std::string path = "/proc/self/fd/" + std::to_string(file);
  if (void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL))
    return handle;
  return error(dlerror());
}

/// Each object finds those that it needs among the ones before it.
static Result<const OpenExr *> loadAll() {
  Result<void *> last = nullptr;
  for (std::string_view object : {std::string_view(carriedIex, carriedIexEnd),
                                  {carriedIlmThread, carriedIlmThreadEnd},
                                  {carriedImath, carriedImathEnd},
                                  {carriedOpenExr, carriedOpenExrEnd},
                                  {carriedCalls, carriedCallsEnd}})
    if (last = loadFromMemory(object); !last.ok())
      return error("OpenEXR cannot be loaded: ", last.message());
  return static_cast<const OpenExr *>(dlsym(*last, "phasecOpenExr"));
}

Result<const OpenExr *> loadOpenExr() {
  static const Result<const OpenExr *> loaded = loadAll();
  return loaded;
}

} // namespace phasec::scene
