// Makes a symbol of each declaration.

#include "Index/NameResolver.h"

#include "Elaborate/Evaluate/Builtins.h"
#include "Index/BuiltinHelp.h"
#include "Sources.h"
#include "phasec/Syntax/Parse.h"

#include "llvm/ADT/StringExtras.h"

using namespace phasec;
using namespace phasec::frontend;

std::vector<Dependent> NameResolver::run() {
  for (StringRef name : Builtins::builtinNames())
    builtins.push_back(addBuiltin(name, helpOnBuiltins()));
  for (const BuiltinHelp &help : helpOnOptimizers())
    ofOptimizers.push_back(addBuiltin(help.name(), help));
  load(sources.main, "");
  prelude =
      &load(*findModule(sources, "prelude", /*fromLibrary=*/true), "prelude");
  // A file's imports join the list.
  for (size_t next = 0; next < files.size();)
    resolveFile(*files[next++]);
  return std::move(dependents);
}

const Symbol *NameResolver::addBuiltin(StringRef name,
                                       ArrayRef<BuiltinHelp> help) {
  Symbol &symbol = index.symbols.emplace_back(Kind::Const, name);
  symbol.head = name;
  for (const BuiltinHelp &each : help)
    if (each.name() == name)
      std::tie(symbol.head, symbol.help) = std::pair(each.head, each.text);
  StringRef parameters = symbol.head.drop_front(name.size());
  if (!parameters.consume_front("("))
    return &symbol;
  symbol.kind = Kind::Function;
  for (StringRef each : llvm::split(parameters.drop_back(), ", "))
    if (!each.empty())
      symbol.parameters.push_back(&index.symbols.emplace_back(
          Kind::Parameter, each, nullptr, each, each));
  return &symbol;
}

Symbol &NameResolver::load(const SourceFile &source, StringRef name) {
  Index::Unit &unit = index.units[&source];
  if (unit.module)
    return *unit.module;
  Diagnostics ignored;
  unit.tree = parseFile(source, ignored);
  unit.module =
      &index.symbols.emplace_back(Kind::Module, name, &source, source.text);
  files.push_back(&source);
  declareMembers(unit.tree, *unit.module);
  return *unit.module;
}

Symbol &NameResolver::declare(Kind kind, StringRef name, StringRef text,
                              Symbol &parent) {
  Symbol &symbol =
      index.symbols.emplace_back(kind, name, parent.file, text, text);
  symbol.parent = &parent;
  if (!name.empty()) {
    declared[name.data()] = &symbol;
    index.references[name.data()] = {name, parent.file, {&symbol}};
  }
  return symbol;
}

void NameResolver::declareMembers(const ast::Block &block, Symbol &owner) {
  for (const ast::Stmt &stmt : block.statements) {
    if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
      declareMembers(choice->then, owner);
      declareMembers(choice->otherwise, owner);
    }
    for (Symbol *symbol : declareAll(stmt, owner)) {
      // The two sides of a field's `if` may declare one member.
      const Symbol *twin =
          owner.kind == Kind::Field ? owner.findMember(symbol->name) : nullptr;
      if (twin)
        index.references[symbol->name.data()].symbols = {twin};
      else
        owner.members.push_back(symbol);
    }
  }
}

/// The text of a declaration before its `body`.
static StringRef headOf(StringRef text, StringRef body) {
  return text.take_front(body.empty() ? text.size() : body.data() - text.data())
      .rtrim("= \t\r\n");
}

SmallVector<Symbol *> NameResolver::declareAll(const ast::Stmt &stmt,
                                               Symbol &parent) {
  std::vector<ast::Name> names = namesDeclaredBy(stmt);
  if (names.empty())
    return {};
  if (const auto *function = std::get_if<ast::Function>(&stmt.node))
    return {&declareFunction(*function, parent)};

  SmallVector<Symbol *> made;
  for (const ast::Name &name : names)
    made.push_back(&declare(Kind::Tensor, name.text, stmt.text, parent));
  Symbol &first = *made.front();
  if (const auto *binding = std::get_if<ast::Binding>(&stmt.node)) {
    for (Symbol *symbol : made)
      symbol->kind = binding->kind == ast::Binding::Kind::Const ? Kind::Const
                     : binding->kind == ast::Binding::Kind::Var ? Kind::Var
                     : parent.kind == Kind::Field               ? Kind::Member
                                                                : Kind::Let;
    if (binding->pattern.parts.empty()) {
      first.type = binding->type.get();
      first.value = binding->value.get();
    }
  } else if (const auto *field = std::get_if<ast::Field>(&stmt.node)) {
    first.kind = Kind::Field;
    first.head = headOf(stmt.text, field->body.text);
    declareParameters(field->parameters, Kind::Parameter, first);
    first.members = first.parameters;
    declareMembers(field->body, first);
  } else if (const auto *structure = std::get_if<ast::Struct>(&stmt.node)) {
    first.kind = Kind::Struct;
    first.head = stmt.text.take_front(first.name.end() - stmt.text.begin());
    declareParameters(structure->members, Kind::Member, first);
    first.members = first.parameters;
    for (const ast::Function &function : structure->functions)
      first.members.push_back(&declareFunction(function, first));
  }
  return made;
}

Symbol &NameResolver::declareFunction(const ast::Function &function,
                                      Symbol &parent) {
  Symbol &symbol =
      declare(function.kind == ast::Function::Kind::Plain ? Kind::Function
                                                          : Kind::Entry,
              function.name.text, function.text, parent);
  symbol.head = headOf(function.text, function.body.text);
  symbol.type = function.result.get();
  declareParameters(function.parameters, Kind::Parameter, symbol);
  return symbol;
}

void NameResolver::declareParameters(ArrayRef<ast::Parameter> parameters,
                                     Kind kind, Symbol &owner) {
  for (const ast::Parameter &parameter : parameters) {
    Symbol &symbol = declare(kind, parameter.name.text, parameter.text, owner);
    symbol.type = parameter.type.get();
    owner.parameters.push_back(&symbol);
  }
}
