// Parses what modules and fields declare.

#include "Parser.h"

#include "phasec/Syntax/Hints.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace phasec;
using namespace phasec::syntax;

bool Parser::atDeclaration(StringRef word) const {
  return at(word) && peek(1).kind == Token::Kind::Name && !peek(1).startsLine &&
         !(peek(1).text == "max" && peek(2).text == "=");
}

ast::Stmt Parser::parseDeclaration(Context context) {
  SourceLoc loc = peek().loc;
  bool inModule = context == Context::Module;
  if (at("let") || at("const") ||
      (!inModule && peek().kind == Token::Kind::Name &&
       (peek(1).text == "=" || peek(1).text == ":")))
    return {loc, parseBinding()};
  if (at("fn"))
    return {loc, parseFunction()};
  if (atDeclaration("param") || atDeclaration("state") ||
      atDeclaration("extern")) {
    if (context == Context::Optimizer && !at("state"))
      fail(Diag::Misplaced, loc, "an optimizer's tensors must be 'state'");
    return {loc, parseTensor()};
  }
  if (at("update"))
    return {loc, parseUpdate()};
  if (at("require"))
    return {loc, parseExpr()};
  if (atDeclaration("struct"))
    return {loc, parseStruct()};
  if (atDeclaration("field") || atDeclaration("optimizer"))
    return {loc, parseField()};
  if (!inModule && at("if"))
    return {loc, parseIf(context)};
  if (context == Context::Optimizer && accept("serve"))
    return {loc, ast::Serve{parseExpr()}};
  if (inModule && (atDeclaration("kernel") || atDeclaration("train")))
    return {loc, parseFunction()};
  if (inModule && accept("import")) {
    ast::Import import;
    do
      import.modules.push_back(expectName("a module's name"));
    while (accept(","));
    return {loc, std::move(import)};
  }

  if (at("var"))
    fail(
        Diag::Misplaced, loc,
        "'var' must be inside a function; 'state' keeps a value between steps");
  else if (!inModule && (at("kernel") || at("train") || at("import")))
    fail(Diag::Misplaced, loc,
         "'" + peek().text + "' cannot be inside a field");
  else if (llvm::any_of(std::array{"kernel", "train", "struct", "field",
                                   "optimizer", "param", "state", "extern"},
                        [&](const char *word) { return accept(word); }))
    failExpected("a name");
  else if (peek().kind == Token::Kind::Name &&
           hintForSyntax(ArrayRef(tokens).drop_front(position), 0).empty())
    fail(Diag::Syntax, loc,
         "expected a declaration, found '" + peek().text + "'" +
             suggest(peek().text, {"import", "const", "let", "fn", "struct",
                                   "field", "optimizer", "param", "state",
                                   "extern", "update", "kernel", "train"}));
  else
    failExpected("a declaration");
  return {};
}

ast::Parameter Parser::parseParameter() {
  size_t first = position;
  ast::Parameter parameter{expectName("a name")};
  if (accept(":"))
    parameter.type = parseExpr();
  if (accept("="))
    parameter.fallback = parseExpr();
  parameter.text = textFrom(first);
  return parameter;
}

static void checkDistinct(ArrayRef<ast::Parameter> parameters,
                          Diagnostics &diagnostics) {
  llvm::StringSet<> seen;
  for (const ast::Parameter &parameter : parameters) {
    const ast::Name &name = parameter.name;
    if (!name.text.empty() && name.text != "_" &&
        !seen.insert(name.text).second)
      diagnostics.push_back({Diag::Duplicate,
                             {name.loc},
                             ("'" + name.text + "' is declared twice").str()});
  }
}

std::vector<ast::Parameter> Parser::parseParameters() {
  std::vector<ast::Parameter> parameters;
  upcoming().joinsPrevious = true;
  expect("(");
  parseList(")", [&] { parameters.push_back(parseParameter()); });
  checkDistinct(parameters, diagnostics);
  return parameters;
}

ast::Function Parser::parseFunction() {
  llvm::SaveAndRestore ownSites(sites, {});
  using Kind = ast::Function::Kind;
  ast::Function function;
  size_t first = position;
  StringRef word = take().text;
  function.kind = word == "fn"       ? Kind::Plain
                  : word == "kernel" ? Kind::Kernel
                                     : Kind::Train;
  function.name = expectName("a function's name");
  function.parameters = parseParameters();
  if (accept("->"))
    function.result = parseExpr();
  parsePrecision(function.precision);
  if (function.kind == Kind::Train)
    parseTrainClauses(function);
  else if (accept("limit"))
    function.limit = parseExpr();
  parsePrecision(function.precision);
  parseFunctionBody(function, accept("="));
  function.text = textFrom(first);
  return function;
}

void Parser::parsePrecision(ast::ExprPtr &precision) {
  if (!precision && accept("precision"))
    precision = parseExpr();
}

void Parser::parseTrainClauses(ast::Function &function) {
  if (accept("batch"))
    function.batch = parseExpr();
  parsePrecision(function.precision);
  if (!accept("with"))
    return;
  do {
    ast::Group group{parseExpr()};
    if (accept("for"))
      group.target = parseExpr();
    function.groups.push_back(std::move(group));
  } while (accept(","));
}

/// Turns the expressions that a body can end with into returns.
static void returnLastValue(ast::Block &block) {
  if (block.statements.empty())
    return;
  ast::Stmt &last = block.statements.back();
  if (auto *value = std::get_if<ast::ExprPtr>(&last.node)) {
    last.node = ast::Jump{ast::Jump::Kind::Return, std::move(*value)};
  } else if (auto *choice = std::get_if<ast::If>(&last.node)) {
    returnLastValue(choice->then);
    returnLastValue(choice->otherwise);
  }
}

void Parser::parseFunctionBody(ast::Function &function, bool isExpression) {
  llvm::SaveAndRestore inFunction(exits, Exits{.function = true});
  size_t outerAssigned = assigned.size();
  size_t errors = diagnostics.size();
  if (size_t first = position; isExpression) {
    function.body.statements.push_back(
        {peek().loc, parseExpr(), textFrom(first)});
    function.body.text = textFrom(first);
  } else {
    function.body = parseBlock(Context::Code);
  }
  assigned.resize(outerAssigned);
  Diagnostics faults;
  analyzeYields(function, faults);
  function.generates = function.generates && faults.empty() &&
                       !function.body.statements.back().isBroken;
  // An error in the body may well be their cause.
  if (!failed && diagnostics.size() == errors &&
      llvm::none_of(function.body.statements,
                    std::mem_fn(&ast::Stmt::isBroken)))
    llvm::append_range(diagnostics, faults);
  returnLastValue(function.body);
}

ast::Struct Parser::parseStruct() {
  take();
  ast::Struct declaration{expectName("a struct's name")};
  size_t first = position;
  expect("{");
  uint32_t column = statementColumn();
  while (!at("}") && !atEnd() && !atLostBrace(column)) {
    llvm::SaveAndRestore start(statementStart, position);
    upcoming().startsStatement = true;
    if (at("fn"))
      declaration.functions.push_back(parseFunction());
    else
      declaration.members.push_back(parseParameter());
    if (!accept(",") && !accept(";") && continues() && !at("}"))
      failExpected("',' or '}'");
  }
  closeBrace(first);
  checkDistinct(declaration.members, diagnostics);
  return declaration;
}

ast::Field Parser::parseField() {
  llvm::SaveAndRestore ownSites(sites, {});
  ast::Field field;
  field.isOptimizer = take().text == "optimizer";
  field.name = expectName("a field's name");
  if (at("("))
    field.parameters = parseParameters();
  parsePrecision(field.precision);
  field.body =
      parseBlock(field.isOptimizer ? Context::Optimizer : Context::Field);
  return field;
}

ast::Tensor Parser::parseTensor() {
  llvm::SaveAndRestore ownSites(sites, {});
  using Kind = ast::Tensor::Kind;
  StringRef word = take().text;
  ast::Tensor tensor{word == "param"   ? Kind::Param
                     : word == "state" ? Kind::State
                                       : Kind::Extern,
                     expectName("a tensor's name")};
  expect(":");
  tensor.type = parseExpr();
  if (tensor.kind == Kind::Extern && at("="))
    fail(Diag::Misplaced, peek().loc,
         "the host supplies an 'extern', so it has no initialiser");
  if (accept("="))
    tensor.initializer = parseExpr();
  return tensor;
}

ast::Update Parser::parseUpdate() {
  llvm::SaveAndRestore ownSites(sites, {});
  take();
  ast::Update update;
  if (accept("for")) {
    update.index = expectName("an index's name");
    expect("in");
    update.range = parseExpr();
  }
  if (accept("when"))
    update.condition = parseExpr();
  ast::Function body;
  body.name.loc = peek().loc;
  parseFunctionBody(body, /*isExpression=*/false);
  if (body.generates)
    fail(Diag::Misplaced, body.name.loc, "an update block cannot yield");
  update.body = std::move(body.body);
  return update;
}
