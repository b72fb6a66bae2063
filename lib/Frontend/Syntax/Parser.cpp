// The parser's token handling and error recovery.

#include "Syntax/Parser.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr unsigned maxDepth = 256;

ast::Block frontend::parseFile(const SourceFile &file,
                               Diagnostics &diagnostics) {
  size_t first = diagnostics.size();
  ast::Block block = Parser(file, diagnostics).parseModule();
  // The lexer's errors were all found before the parser's.
  llvm::sort(diagnostics.begin() + first, diagnostics.end(),
             [](const Diagnostic &a, const Diagnostic &b) {
               return std::pair(a.trace[0].line, a.trace[0].column) <
                      std::pair(b.trace[0].line, b.trace[0].column);
             });
  return block;
}

ast::ExprPtr frontend::parseExpression(const SourceFile &file,
                                       Diagnostics &diagnostics) {
  return Parser(file, diagnostics).parseWholeExpression();
}

std::vector<ast::Name> ast::importsOf(const Block &file) {
  std::vector<Name> names;
  for (const Stmt &stmt : file.statements)
    if (const auto *import = std::get_if<Import>(&stmt.node))
      llvm::append_range(names, import->modules);
  return names;
}

static void appendNames(const ast::Pattern &pattern,
                        std::vector<ast::Name> &names) {
  if (pattern.parts.empty() && pattern.name.text != "_")
    names.push_back(pattern.name);
  for (const ast::Pattern &part : pattern.parts)
    appendNames(part, names);
}

std::vector<ast::Name> ast::namesDeclaredBy(const ast::Stmt &stmt) {
  std::vector<ast::Name> names;
  std::visit(
      [&](const auto &node) {
        if constexpr (requires { node.pattern; })
          appendNames(node.pattern, names);
        else if constexpr (requires { node.name; })
          names.push_back(node.name);
      },
      stmt.node);
  return names;
}

Parser::Parser(const SourceFile &file, Diagnostics &diagnostics)
    : diagnostics(diagnostics), tokens(tokenize(file, diagnostics)) {}

ast::Block Parser::parseModule() {
  ast::Block file = parseStatements(Context::Module);
  file.unreachable = std::move(unreachable);
  return file;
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
  if (token.kind == Token::Kind::Invalid) {
    failed = true;
    return;
  }
  StringRef hint = llvm::StringSwitch<StringRef>(token.text)
                       .Case("&&", "; write 'and'")
                       .Case("||", "; write 'or'")
                       .Case("!", "; write 'not'")
                       .Case("**", "; write 'pow(x, y)'")
                       .Default("");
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
void Parser::recover(size_t statementStart) {
  failed = false;
  size_t error = std::max(position, statementStart + 1);
  uint32_t column = tokens[statementStart].loc.column;
  int braces = 0;
  for (position = statementStart; !atEnd(); ++position) {
    bool startsStatement = peek().startsLine && peek().loc.column <= column &&
                           !at(")") && !at("]") && !at("else");
    if (position >= error && braces <= 0 && (at("}") || startsStatement))
      return;
    braces += at("{") - at("}");
  }
  // The enclosing blocks have lost their ends too, which is no news.
  failed = braces > 0;
}

SourceLoc Parser::asSite(SourceLoc loc, StringRef name) {
  loc.site = llvm::xxh3_64bits((name + ":" + Twine(sites[name]++)).str());
  return loc;
}
