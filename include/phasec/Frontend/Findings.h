// What the compiler has to say about a program, as data and as text.

#ifndef PHASEC_FRONTEND_FINDINGS_H
#define PHASEC_FRONTEND_FINDINGS_H

#include "phasec/Frontend/Request.h"

#include "llvm/Support/JSON.h"

namespace mlir {
class Location;
} // namespace mlir

namespace phasec::frontend {

enum class Severity : uint8_t { Error, Warning, Remark };

/// Lines and columns count from 1, columns in bytes. Line 0 is the whole file.
struct Place {
  std::string path;
  uint32_t line = 0, column = 0;
  /// Just past the token that begins there.
  uint32_t endColumn = 0;

  /// Such as "ngp.phase:17:9".
  std::string text() const;
  bool operator==(const Place &) const = default;
};

struct Note {
  Place place;
  std::string message;
};

struct Finding {
  Severity severity = Severity::Error;
  /// Such as "unknown-name". It may be empty.
  std::string kind;
  std::string message;
  /// The innermost place that is the user's own. Its path may be empty.
  Place place;
  /// The place in the library, and the calls that led there.
  std::vector<Note> notes;
  /// The source lines of all those places, with carets.
  std::string excerpt;

  /// As the commands print it, with a newline at its end.
  std::string text() const;
};

using Findings = std::vector<Finding>;

/// About an op that `lower` made.
Finding findingAt(const Sources &sources, mlir::Location location,
                  Severity severity, llvm::StringRef kind,
                  llvm::StringRef message);
/// About a place in one of the program's files.
Finding findingAt(const Sources &sources, const Place &place, Severity severity,
                  llvm::StringRef kind, llvm::StringRef message);

/// An error whose message is the text of the findings.
llvm::Error toError(Findings findings);
/// Gives them back. Any other error becomes a finding without a place.
Findings toFindings(llvm::Error error);

llvm::json::Value toJSON(const Finding &finding);
bool fromJSON(const llvm::json::Value &value, Finding &finding,
              llvm::json::Path path);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_FINDINGS_H
