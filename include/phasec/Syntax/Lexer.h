// Splits source text into tokens.

#ifndef PHASEC_SYNTAX_LEXER_H
#define PHASEC_SYNTAX_LEXER_H

#include "phasec/Syntax/Diagnostics.h"

namespace phasec::syntax {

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
    /// From `//` to the end of its line. The parser does not see it.
    Comment,
    /// Already reported.
    Invalid,
    End
  };
  Kind kind = Kind::End;
  StringRef text;
  SourceLoc loc;
  /// Whether a newline ends a statement is for the parser to say.
  bool startsLine = false;
  /// The parser sets these, for the formatter: whether it begins a statement or
  /// a struct's member, and whether it belongs to a neighbour, as a sign does
  /// to its operand and a call's bracket to the callee.
  bool startsStatement = false, joinsPrevious = false, joinsNext = false;
  int64_t integer = 0;
  double real = 0;
};

/// The last token is `End`. Tokens point into the file's text.
std::vector<Token> tokenize(const SourceFile &file, Diagnostics &diagnostics,
                            std::vector<Token> *comments = nullptr);

/// The token that begins at a place; empty if none does.
StringRef tokenAt(SourceLoc loc);

ArrayRef<llvm::StringLiteral> reservedWords();

/// Whether a declaration can have this name.
bool isName(StringRef text);

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_LEXER_H
