// What to say of a name that means nothing.

#ifndef PHASEC_FRONTEND_UNKNOWNNAMES_H
#define PHASEC_FRONTEND_UNKNOWNNAMES_H

#include "Diagnostics.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace phasec::frontend {

/// `imported` gives the file that an import of the name's own file means, or
/// null if it has no such import.
std::string
describeUnknownName(StringRef name, ArrayRef<StringRef> visible,
                    llvm::function_ref<const SourceFile *(StringRef)> imported);

/// For the import of a module that does not exist.
std::string hintForModule(StringRef name);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_UNKNOWNNAMES_H
