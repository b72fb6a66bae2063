// Parses blocks, and the statements inside functions.

#include "Parser.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace phasec;
using namespace phasec::syntax;

/// Whether every path through `stmt` ends in a jump.
static bool alwaysJumps(const ast::Stmt &stmt) {
  const auto *choice = std::get_if<ast::If>(&stmt.node);
  if (!choice)
    return std::holds_alternative<ast::Jump>(stmt.node);
  return llvm::any_of(choice->then.statements, alwaysJumps) &&
         llvm::any_of(choice->otherwise.statements, alwaysJumps);
}

void Parser::noteUnreachable(const ast::Block &block, const Token &next) {
  if (block.statements.empty() || block.statements.back().isBroken ||
      !alwaysJumps(block.statements.back()))
    return;
  const auto *jump = std::get_if<ast::Jump>(&block.statements.back().node);
  StringRef hint = "remove it, or move it up";
  if (jump && jump->value && next.text == "-")
    hint = "to continue the line above, end that line with the '-'";
  else if (jump && !jump->value && jump->kind == ast::Jump::Kind::Return &&
           next.kind != Token::Kind::Symbol)
    hint = "to return a value, begin it on the line of the 'return'";
  unreachable.push_back(
      {Diag::Unreachable, {next.loc}, ("this can never run; " + hint).str()});
}

ast::Block Parser::parseStatements(Context context, uint32_t ownerColumn) {
  llvm::SaveAndRestore brackets(inBrackets, false);
  ast::Block block;
  size_t firstAssigned = assigned.size();
  while (!atEnd() && (context == Context::Module ||
                      (!at("}") && !atLostBrace(ownerColumn)))) {
    if (accept(";"))
      continue;
    llvm::SaveAndRestore start(statementStart, position);
    upcoming().startsStatement = true;
    noteUnreachable(block, peek());
    ast::Stmt stmt =
        context == Context::Code ? parseStatement() : parseDeclaration(context);
    if (continues() && !at(";") && !at("}"))
      failExpected("the end of the statement");
    stmt.isBroken = failed;
    if (failed)
      recover();
    stmt.text = textFrom(statementStart);
    // An error may come before there is anything to keep.
    const auto *expr = std::get_if<ast::ExprPtr>(&stmt.node);
    if (!expr || *expr)
      block.statements.push_back(std::move(stmt));
  }
  block.assigned.assign(assigned.begin() + firstAssigned, assigned.end());
  llvm::sort(block.assigned);
  block.assigned.erase(llvm::unique(block.assigned), block.assigned.end());
  return block;
}

ast::Block Parser::parseBlock(Context context) {
  llvm::SaveAndRestore nesting(depth);
  deepen();
  size_t first = position;
  expect("{");
  ast::Block block = parseStatements(context, statementColumn());
  block.text = closeBrace(first);
  return block;
}

ast::Stmt Parser::parseStatement() {
  SourceLoc loc = peek().loc;
  if (at("let") || at("var") || at("const"))
    return {loc, parseBinding()};
  if (at("if"))
    return {loc, parseIf(Context::Code)};
  if (at("fn"))
    return {loc, parseFunction()};
  if (at("break") || at("continue") || at("return"))
    return {loc, parseJump()};
  if (at("for") || at("while")) {
    ast::LoopHead head = parseLoopHead();
    llvm::SaveAndRestore inLoop(exits.loop, true);
    return {loc, ast::Loop{std::move(head), parseBlock(Context::Code)}};
  }
  if (accept("yield")) {
    if (!exits.function)
      fail(Diag::Misplaced, loc, "'yield' must be a statement of a function");
    return {loc, ast::Yield{parseExpr()}};
  }
  for (StringRef word : {"param", "state", "extern", "struct", "field",
                         "optimizer", "kernel", "train", "import"})
    if (atDeclaration(word))
      fail(Diag::Misplaced, loc, "'" + word + "' cannot be inside a function");
  return parseAssignmentOrExpression();
}

static const ast::Expr &rootOf(const ast::Expr *target) {
  if (const auto *index = std::get_if<ast::Index>(&target->node))
    return rootOf(&*index->base);
  if (const auto *member = std::get_if<ast::Member>(&target->node))
    return rootOf(&*member->base);
  return *target;
}

ast::Stmt Parser::parseAssignmentOrExpression() {
  SourceLoc loc = peek().loc;
  ast::ExprPtr target = parseExpr();
  if (!continues())
    return {loc, std::move(target)};

  SourceLoc operatorLoc = peek().loc;
  std::optional<BinaryOp> op;
  if (at("max") && peek(1).text == "=") {
    take();
    upcoming().joinsPrevious = true;
    op = BinaryOp::Max;
  }
  for (auto i = uint8_t(BinaryOp::BitOr); i <= uint8_t(BinaryOp::Remainder);
       ++i)
    if (at((spelling(BinaryOp(i)) + "=").str()))
      op = BinaryOp(i);
  if (!op && !at("="))
    return {loc, std::move(target)};
  take();

  if (const auto *name = std::get_if<ast::Name>(&rootOf(&*target).node))
    assigned.push_back(name->text);
  else if (std::holds_alternative<ast::Tuple>(target->node))
    fail(Diag::Syntax, loc,
         "only 'let' and 'var' take a tuple apart; keep the whole tuple in one "
         "'var', or assign each variable");
  else
    fail(Diag::Syntax, loc,
         "only a variable, a tensor or a part of one can be assigned");
  operatorLoc = asSite(operatorLoc, "=");
  return {operatorLoc, ast::Assignment{std::move(target), op, parseExpr()}};
}

ast::Binding Parser::parseBinding() {
  ast::Binding binding;
  if (accept("var"))
    binding.kind = ast::Binding::Kind::Var;
  else if (accept("const"))
    binding.kind = ast::Binding::Kind::Const;
  else
    accept("let");
  binding.pattern = parsePattern();
  if (accept(":"))
    binding.type = parseExpr();
  expect("=");
  binding.value = parseExpr();
  return binding;
}

ast::Pattern Parser::parsePattern() {
  llvm::SaveAndRestore nesting(depth);
  deepen();
  ast::Pattern pattern{{"", peek().loc}};
  if (!accept("("))
    return {expectName("a name")};
  if (at(")"))
    failExpected("a name");
  parseList(")", [&] { pattern.parts.push_back(parsePattern()); });
  return pattern;
}

ast::If Parser::parseIf(Context context) {
  llvm::SaveAndRestore nesting(depth);
  deepen();
  take();
  ast::If choice{parseExpr(), parseBlock(context)};
  if (!accept("else"))
    return choice;
  if (!at("if")) {
    choice.otherwise = parseBlock(context);
    return choice;
  }
  SourceLoc loc = peek().loc;
  size_t first = position;
  ast::If next = parseIf(context);
  choice.otherwise.text = textFrom(first);
  choice.otherwise.assigned = next.then.assigned;
  llvm::append_range(choice.otherwise.assigned, next.otherwise.assigned);
  choice.otherwise.statements.push_back(
      {loc, std::move(next), textFrom(first)});
  return choice;
}

ast::LoopHead Parser::parseLoopHead() {
  ast::LoopHead head;
  if (take().text == "while") {
    head.condition = parseExpr();
  } else {
    head.pattern = parsePattern();
    expect("in");
    head.source = parseExpr();
  }
  if (accept("limit"))
    head.limit = parseExpr();
  return head;
}

ast::Jump Parser::parseJump() {
  using Kind = ast::Jump::Kind;
  const Token &word = take();
  if (word.text != "return") {
    if (!exits.loop)
      fail(Diag::Misplaced, word.loc,
           "'" + word.text + "' must be a statement of a loop");
    return {word.text == "break" ? Kind::Break : Kind::Continue};
  }
  if (!exits.function)
    fail(Diag::Misplaced, word.loc,
         "'return' cannot be inside an 'if' that gives a value");
  bool hasValue = continues() && !at("}") && !at(";");
  return {Kind::Return, hasValue ? parseExpr() : nullptr};
}
