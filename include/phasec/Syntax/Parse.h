// From source text to a syntax tree.

#ifndef PHASEC_SYNTAX_PARSE_H
#define PHASEC_SYNTAX_PARSE_H

#include "phasec/Syntax/Ast.h"

namespace phasec::syntax {

/// After an error it goes on at the next statement, so any text has a tree.
ast::File parseFile(const SourceFile &file, Diagnostics &diagnostics);

/// Parses a text that is one expression.
ast::ExprPtr parseExpression(const SourceFile &file, Diagnostics &diagnostics);

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_PARSE_H
