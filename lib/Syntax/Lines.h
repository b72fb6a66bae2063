// Divides a file's tokens and comments among the lines of its formatted text.

#ifndef PHASEC_SYNTAX_LINES_H
#define PHASEC_SYNTAX_LINES_H

#include "phasec/Syntax/Ast.h"

namespace phasec::syntax {

/// It has code, a comment, or both.
struct Line {
  std::vector<const Token *> code;
  StringRef comment;
  bool followsBlank = false;
};

/// The author's line breaks stay, but for those around braces: a block is
/// either on one line, or has lines of its own between its braces.
std::vector<Line> breakLines(const ast::File &file);

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_LINES_H
