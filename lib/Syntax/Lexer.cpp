// Splits source text into tokens.

#include "phasec/Syntax/Lexer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>

using namespace phasec;
using namespace phasec::syntax;

static constexpr llvm::StringLiteral reserved[] = {
    "and", "break",  "const",  "continue", "else",  "false", "fn",
    "for", "if",     "import", "in",       "let",   "none",  "not",
    "or",  "return", "true",   "var",      "while", "yield"};

/// Each comes before its own prefixes. `&&`, `**` and `!` mean nothing, but the
/// parser can say what to write instead.
static constexpr llvm::StringLiteral punctuation[] = {
    "<<=", ">>=", "->", "..", "==", "!=", "<=", ">=", "<<", ">>", "+=", "-=",
    "*=",  "/=",  "%=", "&=", "|=", "^=", "||", "&&", "**", "(",  ")",  "[",
    "]",   "{",   "}",  ",",  ":",  ";",  ".",  "=",  "<",  ">",  "+",  "-",
    "*",   "/",   "%",  "@",  "&",  "|",  "^",  "~",  "!"};

static bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

ArrayRef<llvm::StringLiteral> syntax::reservedWords() { return reserved; }

bool syntax::isName(StringRef text) {
  return !text.empty() && !llvm::isDigit(text[0]) &&
         llvm::all_of(text, isWordCharacter) &&
         !llvm::is_contained(reserved, text);
}

/// The number at the start of `text`, with any letters that are stuck to it.
static StringRef takeNumber(StringRef text) {
  size_t end = 0;
  auto at = [&](size_t i) { return i < text.size() ? text[i] : '\0'; };
  auto skipWord = [&] {
    while (isWordCharacter(at(end)))
      ++end;
  };
  skipWord();
  if (text.starts_with("0x"))
    return text.take_front(end);
  if (at(end) == '.' && at(end + 1) != '.') {
    ++end;
    skipWord();
  }
  if (llvm::toLower(text[end - 1]) == 'e' &&
      (at(end) == '-' || at(end) == '+')) {
    ++end;
    skipWord();
  }
  return text.take_front(end);
}

static Token::Kind readNumber(Token &token) {
  std::string spelling = token.text.str();
  std::erase(spelling, '_');
  StringRef digits = spelling;
  bool isHex = digits.consume_front("0x");
  if (isHex || llvm::all_of(digits, llvm::isDigit))
    return digits.getAsInteger(isHex ? 16 : 10, token.integer)
               ? Token::Kind::Invalid
               : Token::Kind::Integer;
  bool isImaginary = digits.consume_back("i");
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), token.real);
  if (error != std::errc() || end != digits.end())
    return Token::Kind::Invalid;
  return isImaginary ? Token::Kind::Imaginary : Token::Kind::Real;
}

/// Reads the token at the start of `rest`. Returns what is wrong with it.
static std::string readToken(Token &token, StringRef rest, bool followsDot) {
  token.kind = Token::Kind::Invalid;
  if (llvm::isDigit(rest[0])) {
    // In `t.0.1`, the digits name members.
    token.text = followsDot ? rest.take_while(llvm::isDigit) : takeNumber(rest);
    token.kind = readNumber(token);
    if (token.kind != Token::Kind::Invalid)
      return {};
    bool hasSuffix = StringRef("fFuU").contains(token.text.back()) &&
                     !token.text.starts_with("0x");
    return ("'" + token.text.take_front(40) + "' is not a 64-bit number" +
            (hasSuffix ? "; a number has no suffix, and takes the type of what "
                         "it meets"
                       : ""))
        .str();
  }
  if (isWordCharacter(rest[0])) {
    token.text = rest.take_while(isWordCharacter);
    token.kind = llvm::is_contained(reserved, token.text) ? Token::Kind::Symbol
                                                          : Token::Kind::Name;
    return {};
  }
  if (rest[0] == '"') {
    size_t end = rest.find_first_of("\"\n", 1);
    bool isClosed = end != StringRef::npos && rest[end] == '"';
    token.text = rest.take_front(isClosed ? end + 1 : end);
    token.kind = isClosed ? Token::Kind::String : Token::Kind::Invalid;
    return "the string does not end on this line";
  }
  for (StringRef symbol : punctuation) {
    if (rest.starts_with(symbol)) {
      token.text = rest.take_front(symbol.size());
      token.kind = Token::Kind::Symbol;
      return {};
    }
  }
  token.text = rest.take_front(rest.find('\n'));
  if (rest[0] == '#')
    return "a comment starts with '//'";
  // The line's braces still open and close their blocks.
  token.text = token.text.take_front(
      std::min(token.text.find_first_of("{}"), token.text.find("//")));
  if (rest[0] == '?')
    return "unexpected character '?'; write 'if c { a } else { b }', or "
           "'select(c, a, b)'";
  if (rest[0] == '\'')
    return "a string is written between double quotes";
  if (llvm::isPrint(rest[0]))
    return ("unexpected character '" + Twine(rest[0]) + "'").str();
  return "unexpected byte 0x" + llvm::toHex(rest.take_front()) +
         "; only comments and strings may hold other than ASCII text";
}

StringRef syntax::tokenAt(SourceLoc loc) {
  if (!loc.line)
    return {};
  StringRef rest = lineOf(*loc.file, loc.line).substr(loc.column - 1);
  Token token;
  if (!rest.empty() && !llvm::isSpace(rest[0]))
    readToken(token, rest, /*followsDot=*/false);
  return token.text;
}

std::vector<Token> syntax::tokenize(const SourceFile &file,
                                    Diagnostics &diagnostics,
                                    std::vector<Token> *comments) {
  std::vector<Token> tokens;
  StringRef rest = withoutByteOrderMark(file.text);
  const char *lineStart = rest.data();
  uint32_t line = 1;
  while (!(rest = rest.ltrim(" \t\r")).empty()) {
    if (rest.consume_front("\n")) {
      ++line;
      lineStart = rest.data();
      continue;
    }
    Token token;
    token.loc = {&file, line, uint32_t(rest.data() - lineStart + 1)};
    token.startsLine = tokens.empty() || tokens.back().loc.line != line;
    if (rest.starts_with("//")) {
      token.kind = Token::Kind::Comment;
      token.text = rest.substr(0, rest.find('\n')).rtrim(" \t\r");
      rest = rest.substr(rest.find('\n'));
      // Editors show what follows as a line of its own.
      if (token.text.contains('\r'))
        diagnostics.push_back({Diag::InvalidToken,
                               {token.loc},
                               "this line ends in a bare carriage return; save "
                               "the file with LF or CRLF line endings"});
      if (comments)
        comments->push_back(token);
      continue;
    }
    std::string fault =
        readToken(token, rest, !tokens.empty() && tokens.back().text == ".");
    if (token.kind == Token::Kind::Invalid)
      diagnostics.push_back({Diag::InvalidToken, {token.loc}, fault});
    rest = rest.drop_front(token.text.size());
    tokens.push_back(token);
  }

  Token end;
  end.loc = tokens.empty() ? SourceLoc{&file, 1, 1} : tokens.back().loc;
  end.loc.column += tokens.empty() ? 0 : tokens.back().text.size();
  end.text = StringRef(file.text).take_back(0);
  end.startsLine = true;
  tokens.push_back(end);
  return tokens;
}
