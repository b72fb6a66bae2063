// Loading the CUDA driver.

#include "CudaDriver.h"

#include <dlfcn.h>

namespace phasec::runtime::cuda {

Result<Driver> Driver::load(const std::string &library) {
  // The driver starts threads of its own, so it is never unloaded.
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return error("no NVIDIA driver was found (", dlerror(), ")");

  Driver driver;
  const char *missing = nullptr;
  auto find = [&]<typename Pointer>(Pointer &pointer, const char *name) {
    pointer = reinterpret_cast<Pointer>(dlsym(handle, name));
    if (!pointer)
      missing = name;
  };
#define PHASEC_FIND(name, ...) find(driver.name, #name);
  PHASEC_CUDA_FUNCTIONS(PHASEC_FIND)
#undef PHASEC_FIND
  if (missing)
    return error("the NVIDIA driver is too old: it lacks ", missing);
  return driver;
}

bool Driver::isInstalled(const std::string &library) {
  // If it is there and does not load, the message is about some other file.
  return dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL) ||
         !std::string_view(dlerror()).starts_with(library + ": cannot open");
}

Status Driver::check(Outcome outcome, std::string_view action) const {
  if (outcome == Success)
    return {};
  if (outcome == OutOfMemory)
    return error("not enough memory on cuda to ", action);
  const char *reason = nullptr;
  cuGetErrorString(outcome, &reason);
  return error("CUDA failed to ", action, ": ", reason ? reason : "unknown",
               " (error ", static_cast<int>(outcome), ")");
}

Session::~Session() {
  if (ownStream)
    cuStreamDestroy_v2(ownStream);
  if (retainsContext)
    cuDevicePrimaryCtxRelease_v2(device);
}

} // namespace phasec::runtime::cuda
