// Splits source text into tokens.

#ifndef PHASEC_FRONTEND_SYNTAX_LEXER_H
#define PHASEC_FRONTEND_SYNTAX_LEXER_H

#include "Diagnostics.h"

namespace phasec::frontend {

struct Token {
  enum class Kind : uint8_t {
    Name,
    /// A reserved word or punctuation.
    Symbol,
    Integer,
    Real,
    Imaginary,
    /// With its quotes.
    String,
    /// Already reported.
    Invalid,
    End
  };
  Kind kind = Kind::End;
  StringRef text;
  SourceLoc loc;
  /// Whether a newline ends a statement is for the parser to say.
  bool startsLine = false;
  int64_t integer = 0;
  double real = 0;
};

/// The last token is `End`. Tokens point into the file's text.
std::vector<Token> tokenize(const SourceFile &file, Diagnostics &diagnostics);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_SYNTAX_LEXER_H
