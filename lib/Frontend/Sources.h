// The standard library as source files, and which file an import means.

#ifndef PHASEC_FRONTEND_SOURCES_H
#define PHASEC_FRONTEND_SOURCES_H

#include "phasec/Frontend/Request.h"

#include "llvm/ADT/StringRef.h"

namespace phasec::frontend {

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

/// One of the program's files or of the library's; null if there is none.
const SourceFile *findFile(const Sources &sources, llvm::StringRef path);

/// Whether other modules can use a module's member.
inline bool isExported(llvm::StringRef name) { return !name.starts_with("_"); }

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_SOURCES_H
