// Places in source text, and the errors that are found there.

#ifndef PHASEC_SYNTAX_DIAGNOSTICS_H
#define PHASEC_SYNTAX_DIAGNOSTICS_H

#include "phasec/Syntax/SourceFile.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

namespace phasec::syntax {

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

StringRef withoutByteOrderMark(StringRef text);

/// Without its ending. It is empty if there is no such line.
StringRef lineOf(const SourceFile &file, uint32_t line);

/// Where a part of the file's text begins.
SourceLoc locate(const SourceFile &file, const char *position);

/// A place, and then the calls that led there, innermost first.
using Trace = std::vector<SourceLoc>;

enum class Diag : uint8_t {
#define PHASEC_DIAGNOSTIC(Kind, name) Kind,
#include "phasec/Syntax/Diagnostics.def"
};

/// Such as "unknown-name".
StringRef nameOf(Diag kind);

struct Diagnostic {
  Diag kind;
  Trace trace;
  std::string message;
};

using Diagnostics = std::vector<Diagnostic>;

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_DIAGNOSTICS_H
