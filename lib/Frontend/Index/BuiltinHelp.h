// How the names that no source file declares are used.

#ifndef PHASEC_FRONTEND_INDEX_BUILTINHELP_H
#define PHASEC_FRONTEND_INDEX_BUILTINHELP_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace phasec::frontend {

struct BuiltinHelp {
  /// The name, and a function's parameters.
  llvm::StringLiteral head;
  llvm::StringLiteral text;

  llvm::StringRef name() const {
    return head.substr(0, head.find_first_of("(:"));
  }
};

llvm::ArrayRef<BuiltinHelp> helpOnBuiltins();

/// What an optimizer sees of its parameter.
llvm::ArrayRef<BuiltinHelp> helpOnOptimizers();

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_INDEX_BUILTINHELP_H
