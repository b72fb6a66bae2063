// Opening a library at run time, on Linux.

#include "../SharedLibrary.h"

#include <dlfcn.h>

namespace phasec::runtime::platform {

const char *const cudaLibrary = "libcuda.so.1";
const char *const vulkanLibrary = "libvulkan.so.1";

Result<SharedLibrary> SharedLibrary::open(const std::string &name) {
  if (void *handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL))
    return SharedLibrary(handle);
  return error(dlerror());
}

bool SharedLibrary::isInstalled(const std::string &name) {
  // If it is there and does not load, the message is about some other file.
  return !open(name).message().starts_with(name + ": cannot open");
}

void *SharedLibrary::find(const char *function) const {
  return dlsym(handle, function);
}

} // namespace phasec::runtime::platform
