// A recursive-descent parser that recovers at the next statement.

#ifndef PHASEC_SYNTAX_PARSER_H
#define PHASEC_SYNTAX_PARSER_H

#include "phasec/Syntax/Parse.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringMap.h"

namespace phasec::syntax {

/// Finds out whether a function is a generator, and checks its form if so.
void analyzeYields(ast::Function &function, Diagnostics &diagnostics);

/// After an error the parser sees only the end of the input, so every rule
/// returns without checks of its own, until `parseStatements` recovers.
class Parser {
public:
  Parser(const SourceFile &file, Diagnostics &diagnostics);

  ast::File parseModule();
  ast::ExprPtr parseWholeExpression();

private:
  /// What kind of block the parser is in.
  enum class Context : uint8_t { Module, Field, Optimizer, Code };

  /// The jumps that are allowed here.
  struct Exits {
    bool function = false;
    bool loop = false;
  };

  // Parser.cpp
  const Token &peek(size_t ahead = 0) const;
  const Token &take();
  /// The next token, for a note on its layout.
  Token &upcoming() { return failed ? tokens.back() : tokens[position]; }
  /// From the token at `first` to the last that was taken.
  StringRef textFrom(size_t first) const;
  bool at(StringRef text) const;
  bool atEnd() const { return peek().kind == Token::Kind::End; }
  /// Whether the next token is on the same line, or newlines do not matter.
  bool continues() const { return inBrackets || !peek().startsLine; }
  bool accept(StringRef text);
  void expect(StringRef text);
  ast::Name expectName(StringRef what);
  void fail(Diag kind, SourceLoc loc, const Twine &message);
  void failExpected(const Twine &what);
  /// Counts a level of nesting. The caller restores `depth`.
  void deepen();
  /// Parses `item, item` up to and with `close`.
  void parseList(StringRef close, llvm::function_ref<void()> parseItem);
  void recover();
  /// Whether the indentation shows that the open block has lost its `}`.
  bool atLostBrace(uint32_t ownerColumn) const;
  /// `loc`, as the place of the next call or operator of this name.
  SourceLoc asSite(SourceLoc loc, StringRef name);

  // Expressions.cpp
  template <typename Node>
  ast::ExprPtr make(size_t first, SourceLoc loc, Node node) {
    return ast::ExprPtr(new ast::Expr{loc, std::move(node), textFrom(first)});
  }
  ast::ExprPtr parseExpr() { return parseBinary(0); }
  ast::ExprPtr parseBinary(int minPrecedence);
  ast::ExprPtr parseUnary();
  ast::ExprPtr parsePostfix();
  ast::ExprPtr parsePrimary();
  ast::ExprPtr parseParentheses();
  ast::ExprPtr parseBrackets();
  ast::ExprPtr parseSubscript();
  ast::ExprPtr parseClosure();
  ast::ExprPtr parseComprehension(size_t first, ast::ExprPtr element,
                                  bool isBare);
  ast::Argument parseArgument();
  void giveValue(ast::Block &block, SourceLoc loc);

  // Statements.cpp
  ast::Block parseStatements(Context context, uint32_t ownerColumn = 0);
  void noteUnreachable(const ast::Block &block, const Token &next);
  ast::Block parseBlock(Context context);
  /// Takes the `}` for the `{` at `first`, and gives the text of both.
  StringRef closeBrace(size_t first);
  /// Of the line on which the open statement begins, if a brace is lost.
  uint32_t statementColumn() const;
  ast::Stmt parseStatement();
  ast::Stmt parseAssignmentOrExpression();
  ast::Binding parseBinding();
  ast::Pattern parsePattern();
  ast::If parseIf(Context context);
  ast::LoopHead parseLoopHead();
  ast::Jump parseJump();

  // Declarations.cpp
  ast::Stmt parseDeclaration(Context context);
  /// Whether the next tokens are `word name`.
  bool atDeclaration(StringRef word) const;
  ast::Parameter parseParameter();
  std::vector<ast::Parameter> parseParameters();
  ast::Function parseFunction();
  void parsePrecision(ast::ExprPtr &precision);
  void parseTrainClauses(ast::Function &function);
  void parseFunctionBody(ast::Function &function, bool isExpression);
  ast::Struct parseStruct();
  ast::Field parseField();
  ast::Tensor parseTensor();
  ast::Update parseUpdate();

  Diagnostics &diagnostics;
  std::vector<Token> comments, tokens;
  size_t position = 0;
  /// The first token of the innermost open statement.
  size_t statementStart = 0;
  /// How many more `{` than `}` the text has that are not accounted for.
  int64_t lostBraces = 0;
  bool failed = false;
  bool inBrackets = false;
  unsigned depth = 0;
  Exits exits;
  /// The names assigned so far in the blocks that are open.
  std::vector<StringRef> assigned;
  /// How many calls and operators of each name the open declaration has had.
  llvm::StringMap<unsigned> sites;
  Diagnostics unreachable;
};

} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_PARSER_H
