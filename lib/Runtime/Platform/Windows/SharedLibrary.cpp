// Opening a library at run time, on Windows.

#include "../SharedLibrary.h"

#include "Win32.h"

namespace phasec::runtime::platform {

const char *const cudaLibrary = "nvcuda.dll";
const char *const vulkanLibrary = "vulkan-1.dll";

/// The program's folder and the system's. By default Windows also looks in the
/// working folder, where anyone may have left a library.
static constexpr DWORD trustedFolders = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;

Result<SharedLibrary> SharedLibrary::open(const std::string &name) {
  std::wstring wide = toUtf16(name);
  if (HMODULE handle = LoadLibraryExW(wide.c_str(), nullptr, trustedFolders))
    return SharedLibrary(handle);
  std::string reason = describeError(GetLastError());
  return error(name, ": ", reason);
}

bool SharedLibrary::isInstalled(const std::string &name) {
  HMODULE file = LoadLibraryExW(toUtf16(name).c_str(), nullptr,
                                trustedFolders | LOAD_LIBRARY_AS_DATAFILE);
  return file && FreeLibrary(file);
}

void *SharedLibrary::find(const char *function) const {
  return reinterpret_cast<void *>(
      GetProcAddress(static_cast<HMODULE>(handle), function));
}

} // namespace phasec::runtime::platform
