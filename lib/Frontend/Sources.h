// The standard library as source files.

#ifndef PHASEC_FRONTEND_SOURCES_H
#define PHASEC_FRONTEND_SOURCES_H

#include "phasec/Frontend/Request.h"

#include "llvm/ADT/StringRef.h"

namespace phasec::frontend {

/// The standard library's files, by module name.
const std::map<std::string, SourceFile> &libraryFiles();

bool isLibraryFile(const SourceFile &file);

/// Whether the compiler relies on this module, so that no file may replace it.
bool isReservedModule(llvm::StringRef name);

llvm::StringRef withoutByteOrderMark(llvm::StringRef text);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_SOURCES_H
