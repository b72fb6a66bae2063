// What to write instead: for a slip of the fingers, and for a habit from NumPy,
// PyTorch or GLSL. A hint follows a message, so it begins with "; ". It is
// empty if there is none.

#ifndef PHASEC_SYNTAX_HINTS_H
#define PHASEC_SYNTAX_HINTS_H

#include "phasec/Syntax/Lexer.h"

namespace phasec::syntax {

/// Offers the candidate of which `name` is a misspelling. A name that reads as
/// a word of its own, as `gelu` does beside `relu`, is not one.
std::string suggest(StringRef name, ArrayRef<StringRef> candidates);

/// The hint for a name that nothing declares.
std::string hintForName(StringRef name, ArrayRef<StringRef> visible);

/// For a call of this name that has failed.
std::string hintForCall(StringRef name);

/// For an operator that does not take its operands.
StringRef hintForOperator(StringRef symbol, bool hasBool);

/// For a member that a number or an array lacks.
std::string hintForArrayMember(StringRef name);

/// For a member that an instance of a field, or a list, lacks.
std::string hintForObjectMember(StringRef name);

/// For a named argument that is none of the `parameters`.
std::string hintForArgument(StringRef name, ArrayRef<StringRef> parameters);

/// For a syntax error at `tokens[error]`, in a statement that begins with the
/// first of them.
StringRef hintForSyntax(ArrayRef<Token> tokens, size_t error);

/// "'a', 'b' and 'c'".
std::string listNames(ArrayRef<StringRef> names);

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_HINTS_H
