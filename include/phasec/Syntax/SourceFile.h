// The text of one Phase file.

#ifndef PHASEC_SYNTAX_SOURCEFILE_H
#define PHASEC_SYNTAX_SOURCEFILE_H

#include <string>

namespace phasec::syntax {

struct SourceFile {
  /// As messages show it.
  std::string path;
  std::string text;
};

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_SOURCEFILE_H
