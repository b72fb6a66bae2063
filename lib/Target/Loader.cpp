// Linking objects into the running process.

#include "Loader.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace phasec::target {

Expected<Library> loadObjects(ArrayRef<runtime::Binary> binaries,
                              ArrayRef<sim::Export> exports) {
  InitializeNativeTarget();
  // Kernels have no constructors or thread-local data for a platform to handle.
  auto created =
      orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!created)
    return created.takeError();
  std::shared_ptr<orc::LLJIT> jit = std::move(*created);

  // A failed lookup names only the entry; the reason comes by this route.
  auto reasons = std::make_shared<std::string>();
  jit->getExecutionSession().setErrorReporter([reasons](Error reason) {
    *reasons += "\n" + toString(std::move(reason));
  });

  orc::SymbolMap symbols;
  for (const auto &[symbol, address] : exports)
    symbols[jit->mangleAndIntern(symbol)] = {
        orc::ExecutorAddr::fromPtr(address), JITSymbolFlags::Callable};
  if (Error error = jit->getMainJITDylib().define(
          orc::absoluteSymbols(std::move(symbols))))
    return error;

  StringSet<> added;
  Library library{{}, jit};
  for (const runtime::Binary &binary : binaries) {
    if (added.insert(binary.entry).second)
      if (Error error = jit->addObjectFile(
              MemoryBuffer::getMemBufferCopy(binary.image, binary.entry)))
        return error;
    Expected<orc::ExecutorAddr> address = jit->lookup(binary.entry);
    if (!address) {
      std::string message = toString(address.takeError());
      return createStringError("cannot link a kernel: " + message + *reasons);
    }
    library.entries.push_back(address->toPtr<void *>());
  }
  return library;
}

} // namespace phasec::target
