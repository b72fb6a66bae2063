// The parser's token handling and error recovery.

#include "Parser.h"

#include "phasec/Syntax/Hints.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::syntax;

static constexpr unsigned maxDepth = 256;

ast::File syntax::parseFile(const SourceFile &file, Diagnostics &diagnostics) {
  size_t first = diagnostics.size();
  ast::File tree = Parser(file, diagnostics).parseModule();
  // The lexer's errors were all found before the parser's.
  llvm::sort(diagnostics.begin() + first, diagnostics.end(),
             [](const Diagnostic &a, const Diagnostic &b) {
               return std::pair(a.trace[0].line, a.trace[0].column) <
                      std::pair(b.trace[0].line, b.trace[0].column);
             });
  return tree;
}

ast::ExprPtr syntax::parseExpression(const SourceFile &file,
                                     Diagnostics &diagnostics) {
  return Parser(file, diagnostics).parseWholeExpression();
}

Parser::Parser(const SourceFile &file, Diagnostics &diagnostics)
    : diagnostics(diagnostics), tokens(tokenize(file, diagnostics, &comments)) {
  for (const Token &token : tokens)
    lostBraces += (token.text == "{") - (token.text == "}");
}

ast::File Parser::parseModule() {
  ast::Block block = parseStatements(Context::Module);
  block.text = tokens.back().loc.file->text;
  return {std::move(block), std::move(tokens), std::move(comments),
          std::move(unreachable)};
}

ast::ExprPtr Parser::parseWholeExpression() {
  ast::ExprPtr expr = parseExpr();
  if (!atEnd())
    failExpected("the end of the value");
  return expr;
}

const Token &Parser::peek(size_t ahead) const {
  return failed || position + ahead >= tokens.size() ? tokens.back()
                                                     : tokens[position + ahead];
}

const Token &Parser::take() {
  const Token &token = peek();
  position += !atEnd();
  return token;
}

StringRef Parser::textFrom(size_t first) const {
  const char *begin = tokens[first].text.begin();
  return {begin, position > first
                     ? size_t(tokens[position - 1].text.end() - begin)
                     : 0};
}

bool Parser::at(StringRef text) const { return peek().text == text; }

bool Parser::accept(StringRef text) {
  if (!at(text))
    return false;
  take();
  return true;
}

void Parser::expect(StringRef text) {
  if (!accept(text))
    failExpected("'" + text + "'");
}

ast::Name Parser::expectName(StringRef what) {
  if (peek().kind != Token::Kind::Name)
    failExpected(what);
  const Token &token = take();
  return {token.text, token.loc};
}

void Parser::fail(Diag kind, SourceLoc loc, const Twine &message) {
  if (!failed)
    diagnostics.push_back({kind, {loc}, message.str()});
  failed = true;
}

void Parser::failExpected(const Twine &what) {
  const Token &token = peek();
  if (failed || token.kind == Token::Kind::Invalid) {
    failed = true;
    return;
  }
  StringRef hint = hintForSyntax(ArrayRef(tokens).drop_front(statementStart),
                                 position - statementStart);
  std::string found = atEnd() ? "the end of the text"
                              : ("'" + token.text.take_front(40) + "'").str();
  fail(Diag::Syntax, token.loc, "expected " + what + ", found " + found + hint);
}

void Parser::deepen() {
  if (++depth > maxDepth)
    fail(Diag::TooDeep, peek().loc,
         "this is nested more than " + Twine(maxDepth) + " levels deep");
}

void Parser::parseList(StringRef close, llvm::function_ref<void()> parseItem) {
  llvm::SaveAndRestore brackets(inBrackets, true);
  while (!at(close) && !atEnd()) {
    parseItem();
    if (!at(close) && !accept(","))
      failExpected("',' or '" + close + "'");
  }
  expect(close);
}

/// Parentheses may be what is wrong, so a statement is taken to reach over its
/// braces and over the lines that are indented further.
void Parser::recover() {
  failed = false;
  size_t error = std::max(position, statementStart + 1);
  uint32_t column = tokens[statementStart].loc.column;
  int braces = 0;
  for (position = statementStart; !atEnd(); ++position) {
    bool startsStatement = peek().startsLine && peek().loc.column <= column &&
                           !at(")") && !at("]") && !at("else");
    if (position >= error && braces <= 0 && (at("}") || startsStatement))
      return;
    if (position >= error && lostBraces >= braces && startsStatement &&
        !at("}")) {
      lostBraces -= braces;
      return;
    }
    braces += at("{") - at("}");
  }
  // The enclosing blocks have lost their ends too, which is no news.
  failed = braces > 0;
}

bool Parser::atLostBrace(uint32_t ownerColumn) const {
  return lostBraces > 0 && peek().startsLine &&
         peek().loc.column + at("}") <= ownerColumn;
}

uint32_t Parser::statementColumn() const {
  size_t first = statementStart;
  while (lostBraces > 0 && !tokens[first].startsLine)
    --first;
  return tokens[first].loc.column;
}

StringRef Parser::closeBrace(size_t first) {
  if (failed || (!atLostBrace(statementColumn()) && accept("}")))
    return textFrom(first);
  diagnostics.push_back(
      {Diag::Syntax, {tokens[first].loc}, "this '{' is never closed"});
  --lostBraces;
  const char *begin = tokens[first].text.begin();
  return {begin, size_t(peek().text.begin() - begin)};
}

SourceLoc Parser::asSite(SourceLoc loc, StringRef name) {
  loc.site = llvm::xxh3_64bits((name + ":" + Twine(sites[name]++)).str());
  return loc;
}
