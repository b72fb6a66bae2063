// The standard library as source files, and which file an import means.

#ifndef PHASEC_FRONTEND_SOURCES_H
#define PHASEC_FRONTEND_SOURCES_H

#include "phasec/Frontend/Request.h"

#include "llvm/ADT/StringRef.h"

namespace phasec::frontend {

/// This compiler's library, by module name.
const std::map<std::string, SourceFile> &libraryFiles();

bool isLibraryFile(const SourceFile &file);

/// Whether every program has this module, so that no import means another.
bool isReservedModule(llvm::StringRef name);

/// Whether the commands draw items from this module.
bool isFeedModule(llvm::StringRef name);

/// Whether the compiler or the commands rely on how this module is written. A
/// model does not keep it, so it can only gain names, and can use only those
/// that other modules had in version 1.
bool isCompilersModule(llvm::StringRef name);

/// The file that `import name` means in the program's own files, or in the
/// library's; null if there is none.
const SourceFile *findModule(const Sources &sources, llvm::StringRef name,
                             bool fromLibrary);

llvm::StringRef withoutByteOrderMark(llvm::StringRef text);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_SOURCES_H
