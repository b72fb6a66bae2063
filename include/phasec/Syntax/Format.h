// Lays source text out in the one style that Phase has.

#ifndef PHASEC_SYNTAX_FORMAT_H
#define PHASEC_SYNTAX_FORMAT_H

#include "phasec/Syntax/Diagnostics.h"

#include <optional>

namespace phasec::syntax {

/// The program keeps its meaning, its comments, and the places where its author
/// has broken long lines. A file with a syntax error is not formatted.
std::optional<std::string> format(const SourceFile &file,
                                  Diagnostics &diagnostics);

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_FORMAT_H
