// Errors in a program, and how they are shown.

#ifndef PHASEC_FRONTEND_DIAGNOSTICS_H
#define PHASEC_FRONTEND_DIAGNOSTICS_H

#include "phasec/Frontend/Request.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

namespace phasec::frontend {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;
using llvm::Twine;

/// Lines and columns count from 1, columns in bytes. Line 0 is the whole file.
struct SourceLoc {
  const SourceFile *file = nullptr;
  uint32_t line = 0;
  uint32_t column = 0;
  /// Of a call or an operator: a hash of its name, and of how many of that name
  /// come before it in its function. Layout and comments do not change it.
  uint32_t site = 0;

  bool operator==(const SourceLoc &) const = default;
};

/// A place, and then the calls that led there, innermost first.
using Trace = std::vector<SourceLoc>;

enum class Diag : uint8_t {
#define PHASEC_DIAGNOSTIC(Kind, name) Kind,
#include "Diagnostics.def"
};

struct Diagnostic {
  Diag kind;
  Trace trace;
  std::string message;
};

using Diagnostics = std::vector<Diagnostic>;

/// Shows an error at the innermost place that is the user's own.
std::string renderError(const Trace &trace, StringRef message);

/// An error that holds the text of all distinct diagnostics.
llvm::Error toError(const Diagnostics &diagnostics);

/// "; did you mean 'x'?", or nothing if no candidate is close.
std::string suggest(StringRef name, ArrayRef<StringRef> candidates);

/// "'a', 'b' and 'c'".
std::string listNames(ArrayRef<StringRef> names);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_DIAGNOSTICS_H
