// Loading the CUDA driver.

#include "CudaDriver.h"

#include "Platform/SharedLibrary.h"

namespace phasec::runtime::cuda {

Result<Driver> Driver::load(const std::string &library) {
  auto opened = platform::SharedLibrary::open(library);
  if (!opened.ok())
    return error("no NVIDIA driver was found (", opened.message(), ")");

  Driver driver;
  const char *missing = nullptr;
  auto find = [&]<typename Pointer>(Pointer &pointer, const char *name) {
    pointer = reinterpret_cast<Pointer>(opened->find(name));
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

Status Driver::check(Outcome outcome, std::string_view action) const {
  if (outcome == Success)
    return {};
  if (outcome == OutOfMemory)
    return outOfMemoryOn("cuda to ", action);
  const char *reason = nullptr;
  cuGetErrorString(outcome, &reason);
  return error("CUDA failed to ", action, ": ", reason ? reason : "unknown",
               " (error ", static_cast<int>(outcome), ")");
}

Session::~Session() {
  for (Stream own : {ownStream, sideStream})
    if (own)
      cuStreamDestroy_v2(own);
  if (retainsContext)
    cuDevicePrimaryCtxRelease_v2(device);
}

} // namespace phasec::runtime::cuda
