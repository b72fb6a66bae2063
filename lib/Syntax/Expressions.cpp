// Parses expressions, by precedence climbing.

#include "Parser.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace phasec;
using namespace phasec::syntax;
using ast::ExprPtr;

namespace {
enum Precedence : uint8_t {
  NoOperator,
  Disjunction,
  Conjunction,
  Negation,
  Comparison,
  Interval,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Additive,
  Multiplicative
};

struct Operator {
  llvm::StringLiteral text;
  Precedence precedence;
};
} // namespace

/// In the order of `BinaryOp`.
static constexpr Operator binaryOperators[] = {
    {"or", Disjunction},   {"and", Conjunction},  {"==", Comparison},
    {"!=", Comparison},    {"<", Comparison},     {"<=", Comparison},
    {">", Comparison},     {">=", Comparison},    {"|", BitOr},
    {"^", BitXor},         {"&", BitAnd},         {"<<", Shift},
    {">>", Shift},         {"+", Additive},       {"-", Additive},
    {"*", Multiplicative}, {"/", Multiplicative}, {"%", Multiplicative},
    {"@", Multiplicative}, {"min", NoOperator},   {"max", NoOperator},
    {"atan2", NoOperator}};

StringRef syntax::spelling(BinaryOp op) {
  return binaryOperators[static_cast<size_t>(op)].text;
}

StringRef syntax::spelling(UnaryOp op) {
  static constexpr const char *spellings[] = {"-",    "not", "~",    "exp",
                                              "log",  "sin", "cos",  "tanh",
                                              "sqrt", "abs", "floor"};
  return spellings[static_cast<size_t>(op)];
}

static void noteSpelling(ast::Binary &node, const Token &before,
                         const Token &sign, const Token &after) {
  auto decimal = [&](const Token &token) -> std::optional<int64_t> {
    if (token.kind != Token::Kind::Integer)
      return std::nullopt;
    bool isHex = token.text.starts_with_insensitive("0x");
    node.touchesHex |= isHex;
    return isHex ? std::nullopt : std::optional(token.integer);
  };
  node.before = decimal(before);
  node.after = decimal(after);
  node.isTight = before.text.end() == sign.text.begin() &&
                 sign.text.end() == after.text.begin();
}

ExprPtr Parser::parseBinary(int minPrecedence) {
  llvm::SaveAndRestore nesting(depth);
  deepen();
  size_t first = position;
  SourceLoc loc = peek().loc;
  ExprPtr left =
      accept("not")
          ? make(first, loc, ast::Unary{UnaryOp::Not, parseBinary(Negation)})
          : parseUnary();
  while (continues()) {
    loc = peek().loc;
    if (Interval >= minPrecedence && accept("..")) {
      ExprPtr end = at("]") || at(",") ? nullptr : parseBinary(Interval + 1);
      left = make(first, loc, ast::Range{std::move(left), std::move(end)});
    } else {
      const Operator *found = llvm::find_if(
          binaryOperators, [&](const Operator &op) { return at(op.text); });
      if (found == std::end(binaryOperators) ||
          found->precedence < std::max<int>(minPrecedence, Disjunction))
        break;
      ast::Binary node{static_cast<BinaryOp>(found - binaryOperators),
                       std::move(left)};
      noteSpelling(node, tokens[position - 1], peek(), peek(1));
      loc = asSite(loc, take().text);
      node.right = parseBinary(found->precedence + 1);
      left = make(first, loc, std::move(node));
    }
    deepen();
  }
  return left;
}

ExprPtr Parser::parseUnary() {
  if (!at("-") && !at("~"))
    return parsePostfix();
  llvm::SaveAndRestore nesting(depth);
  deepen();
  size_t first = position;
  upcoming().joinsNext = true;
  const Token &token = take();
  UnaryOp op = token.text == "-" ? UnaryOp::Negate : UnaryOp::Complement;
  SourceLoc loc = asSite(token.loc, token.text);
  return make(first, loc, ast::Unary{op, parseUnary()});
}

static StringRef calleeName(const ast::Expr &callee) {
  const auto *index = std::get_if<ast::Index>(&callee.node);
  return index ? calleeName(*index->base) : ast::lastNameOf(callee);
}

ExprPtr Parser::parsePostfix() {
  llvm::SaveAndRestore nesting(depth);
  size_t first = position;
  ExprPtr base = parsePrimary();
  for (; continues(); deepen()) {
    SourceLoc loc = peek().loc;
    upcoming().joinsPrevious |= at("(") || at("[");
    if (accept("(")) {
      loc = asSite(base->loc, calleeName(*base));
      ast::Call call{std::move(base)};
      parseList(")", [&] { call.arguments.push_back(parseArgument()); });
      base = make(first, loc, std::move(call));
    } else if (accept("[")) {
      ast::Index index{std::move(base)};
      if (at("]"))
        failExpected("an index");
      parseList("]", [&] { index.indices.push_back(parseSubscript()); });
      base = make(first, loc, std::move(index));
    } else if (accept(".")) {
      loc = peek().loc;
      StringRef name = peek().kind == Token::Kind::Integer
                           ? take().text
                           : expectName("a member's name").text;
      base = make(first, loc, ast::Member{std::move(base), name});
    } else {
      break;
    }
  }
  return base;
}

ExprPtr Parser::parseSubscript() {
  size_t first = position;
  SourceLoc loc = peek().loc;
  if (accept(".."))
    return make(
        first, loc,
        ast::Range{nullptr, at("]") || at(",") ? nullptr : parseExpr()});
  return parseExpr();
}

ast::Argument Parser::parseArgument() {
  ast::Argument argument{{"", peek().loc}};
  if (peek().kind == Token::Kind::Name && peek(1).text == ":") {
    argument.name.text = take().text;
    take();
  }
  size_t first = position;
  argument.value = parseExpr();
  if (at("="))
    failExpected("':' after an argument's name");
  if (at("for"))
    argument.value = parseComprehension(first, std::move(argument.value), true);
  return argument;
}

ExprPtr Parser::parsePrimary() {
  size_t first = position;
  SourceLoc loc = peek().loc;
  switch (peek().kind) {
  case Token::Kind::Name:
    return make(first, loc, ast::Name{take().text, loc});
  case Token::Kind::Integer:
    return make(first, loc, ast::Literal{take().integer});
  case Token::Kind::Real:
    return make(first, loc, ast::Literal{take().real});
  case Token::Kind::Imaginary:
    return make(first, loc, ast::Literal{ast::Imaginary{take().real}});
  case Token::Kind::String:
    return make(first, loc, ast::Literal{take().text.drop_front().drop_back()});
  default:
    break;
  }
  if (at("true") || at("false"))
    return make(first, loc, ast::Literal{take().text == "true"});
  if (at("("))
    return parseParentheses();
  if (at("["))
    return parseBrackets();
  if (at("|") || at("||"))
    return parseClosure();
  if (at("if")) {
    llvm::SaveAndRestore noJumps(exits, Exits{});
    ast::If choice = parseIf(Context::Code);
    giveValue(choice.then, loc);
    giveValue(choice.otherwise, loc);
    return make(first, loc, std::move(choice));
  }
  if (!accept("none"))
    failExpected("an expression");
  return make(first, loc, ast::Literal{});
}

/// Makes sure that a branch of an `if` expression ends with an expression.
void Parser::giveValue(ast::Block &block, SourceLoc loc) {
  ast::Stmt *last =
      block.statements.empty() ? nullptr : &block.statements.back();
  if (last && last->isBroken) {
    failed = true;
  } else if (auto *inner = last ? std::get_if<ast::If>(&last->node) : nullptr) {
    giveValue(inner->then, last->loc);
    giveValue(inner->otherwise, last->loc);
    last->node =
        ExprPtr(new ast::Expr{last->loc, std::move(*inner), last->text});
  } else if (!last || !std::holds_alternative<ExprPtr>(last->node)) {
    fail(Diag::Syntax, loc,
         "an 'if' that gives a value needs an 'else', and each branch must end "
         "with an expression");
  }
}

ExprPtr Parser::parseParentheses() {
  size_t first = position;
  SourceLoc loc = take().loc;
  ast::Tuple tuple;
  bool hasComma = false;
  parseList(")", [&] {
    tuple.members.push_back(parseArgument());
    hasComma |= at(",");
  });
  if (tuple.members.size() == 1 && !hasComma &&
      tuple.members[0].name.text.empty())
    return std::move(tuple.members[0].value);
  return make(first, loc, std::move(tuple));
}

ExprPtr Parser::parseBrackets() {
  size_t first = position;
  SourceLoc loc = take().loc;
  ast::Array array;
  ExprPtr comprehension;
  parseList("]", [&] {
    array.elements.push_back(parseExpr());
    if (array.elements.size() == 1 && at("for")) {
      comprehension =
          parseComprehension(first, std::move(array.elements[0]), false);
      if (!at("]"))
        failExpected("']'");
    }
  });
  if (comprehension)
    comprehension->text = textFrom(first);
  return comprehension ? std::move(comprehension)
                       : make(first, loc, std::move(array));
}

ExprPtr Parser::parseComprehension(size_t first, ExprPtr element, bool isBare) {
  SourceLoc loc = peek().loc;
  return make(first, loc,
              ast::Comprehension{std::move(element), parseLoopHead(), isBare});
}

ExprPtr Parser::parseClosure() {
  ast::Function function;
  function.name.loc = peek().loc;
  size_t first = position;
  upcoming().joinsNext = at("|");
  if (take().text == "|") {
    parseList("|", [&] {
      size_t start = position;
      ast::Parameter parameter{expectName("an argument's name")};
      if (accept(":"))
        parameter.type = parseBinary(BitOr + 1);
      parameter.text = textFrom(start);
      function.parameters.push_back(std::move(parameter));
    });
    tokens[position - 1].joinsPrevious = true;
  }
  parseFunctionBody(function, !at("{"));
  function.text = textFrom(first);
  SourceLoc loc = function.name.loc;
  return make(first, loc, std::move(function));
}
