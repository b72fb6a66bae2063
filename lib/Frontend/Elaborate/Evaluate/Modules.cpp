// Loads modules, evaluates their declarations, and looks names up.

#include "Elaborate/Evaluate/Modules.h"

#include "Elaborate/Evaluate/Builtins.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Fields.h"
#include "Sources.h"
#include "UnknownNames.h"
#include "phasec/Syntax/Parse.h"

using namespace phasec;
using namespace phasec::frontend;

Module *Modules::loadModule(StringRef name, bool fromLibrary) {
  const SourceFile *file = findModule(request.sources, name, fromLibrary);
  if (!file) {
    reporter.error(Diag::UnknownModule,
                   "there is no '" + name +
                       ".phase' beside the program or in the library" +
                       hintForModule(name));
    return nullptr;
  }
  for (Module &loaded : all)
    if (loaded.file == file)
      return &loaded;
  return &parseModule(name, *file);
}

Module &Modules::parseModule(StringRef name, const SourceFile &file) {
  Module &parsed = all.emplace_back();
  parsed.name = name;
  parsed.path = name.str();
  parsed.file = &file;
  parsed.syntax = parseFile(file, reporter.diagnostics);
  parsed.scope = scopes.newVariable({});
  parsed.scope->module = &parsed;

  for (const ast::Stmt &stmt : parsed.syntax.statements)
    for (const ast::Name &declared : namesDeclaredBy(stmt))
      if (!parsed.members.insert({declared.text, {{}, &stmt}}).second)
        reporter.errorAt(declared.loc, Diag::Duplicate,
                         "'" + declared.text + "' is declared twice");
  for (const ast::Name &import : ast::importsOf(parsed.syntax)) {
    SaveAndRestore at(calls.here, import.loc);
    if (Module *imported = loadModule(import.text, isLibraryFile(file)))
      parsed.imports[import.text] = imported;
  }
  return parsed;
}

void Modules::applyOverride(const std::string &name, const std::string &text) {
  SourceFile &file = overrideTexts.emplace_back("-D " + name, text);
  SaveAndRestore at(calls.here, SourceLoc{&file});

  // A library module's const may be given whether or not the module is used.
  std::vector<std::string> known;
  bool isFound = false;
  auto search = [&](StringRef moduleName, const ast::Block &syntax,
                    Module *loaded) {
    for (const ast::Stmt &stmt : syntax.statements) {
      const auto *binding = std::get_if<ast::Binding>(&stmt.node);
      if (!binding || binding->kind != ast::Binding::Kind::Const ||
          !binding->pattern.parts.empty())
        continue;
      known.push_back((moduleName + (moduleName.empty() ? "" : ".") +
                       binding->pattern.name.text)
                          .str());
      if (known.back() != name)
        continue;
      isFound = true;
      ast::ExprPtr value = parseExpression(file, reporter.diagnostics);
      if (loaded)
        loaded->overrides[&stmt] = std::move(value);
    }
  };
  for (Module &loaded : all)
    search(loaded.name, loaded.syntax, &loaded);
  StringRef owner = StringRef(name).split('.').first;
  const SourceFile *unused = findModule(request.sources, owner, true);
  if (!isFound && unused)
    search(owner, parseFile(*unused, reporter.diagnostics), nullptr);
  if (!isFound)
    reporter.error(
        Diag::UnknownConstant,
        "there is no const '" + name + "'" +
            suggest(name, SmallVector<StringRef>(known.begin(), known.end())));
}

void Modules::evaluateModule(Module &target) {
  if (std::exchange(target.isEvaluated, true))
    return;
  if (!isFirstEdition())
    llvm::append_range(reporter.diagnostics, target.syntax.unreachable);
  for (auto [name, imported] : target.imports)
    evaluateModule(*imported);
  for (const ast::Stmt &stmt : target.syntax.statements)
    evaluateDeclaration(target, stmt);
}

void Modules::evaluateDeclaration(Module &owner, const ast::Stmt &stmt) {
  if (!owner.progress.try_emplace(&stmt, false).second)
    return;
  SaveAndRestore inModule(scopes.innermost, owner.scope);
  SaveAndRestore outsideCalls(calls.frame, &calls.outermost());
  size_t firstInstance = fields.instances.size();
  std::string prefix = pathOf(owner, "unnamed");
  fields.declare(stmt, owner, [&](const ast::Name &name, const Value &value) {
    owner.members[name.text].value = expressions.observed(name.text, value);
    prefix = pathOf(owner, name.text);
    fields.givePaths(value, prefix);
  });
  fields.giveRemainingPaths(firstInstance, prefix);
  owner.progress[&stmt] = true;
}

std::optional<Value> Modules::findMember(Module &owner, StringRef name) {
  auto found = owner.members.find(name);
  if (found == owner.members.end())
    return std::nullopt;
  const ast::Stmt *declaration = found->second.declaration;
  evaluateDeclaration(owner, *declaration);
  if (!owner.progress[declaration])
    return reporter.error(Diag::Cycle,
                          "'" + name + "' is defined in terms of itself");
  return found->second.value;
}

std::optional<Value> Modules::findImported(Module &importer, StringRef name) {
  if (!isExported(name))
    return std::nullopt;
  // The program's own modules come first, so that the library can gain names.
  Module *source = nullptr;
  for (bool inLibrary : {false, true}) {
    if (source)
      break;
    for (auto [moduleName, imported] : importer.imports) {
      if (isLibraryFile(*imported->file) != inLibrary ||
          !imported->members.contains(name))
        continue;
      if (source)
        return reporter.error(Diag::AmbiguousName,
                              "'" + name + "' could be '" + source->name + "." +
                                  name + "' or '" + moduleName + "." + name +
                                  "'");
      source = imported;
    }
  }
  return findMember(source ? *source : *scopes.prelude, name);
}

Value Modules::lookup(StringRef name, bool prefersModule) {
  Variable *link = scopes.innermost;
  for (; !link->module; link = link->outer) {
    --budget.stepsLeft;
    if (link->name == name)
      return link->value;
    if (link->instance && link->instance->members.contains(name))
      return link->instance->members[name].value;
  }
  Module &home = *link->module;
  if (std::optional<Value> own = findMember(home, name))
    return *own;
  Module *imported = home.imports.lookup(name);
  if (imported && prefersModule)
    return imported;
  if (std::optional<Value> found = findImported(home, name))
    return *found;
  if (imported)
    return imported;
  if (std::optional<Value> builtin = builtins.findBuiltin(name))
    return *builtin;
  return unknownName(name);
}

Value Modules::unknownName(StringRef name) {
  std::vector<StringRef> visible;
  Variable *link = scopes.innermost;
  for (; !link->module; link = link->outer) {
    visible.push_back(link->name);
    if (link->instance)
      llvm::append_range(visible, link->instance->members.keys());
  }
  llvm::append_range(visible, link->module->members.keys());
  llvm::append_range(visible, link->module->imports.keys());
  SmallVector<Module *> exporters(link->module->imports.values());
  exporters.push_back(scopes.prelude);
  for (Module *exporter : exporters)
    llvm::append_range(
        visible, llvm::make_filter_range(exporter->members.keys(), isExported));
  llvm::append_range(visible, builtins.builtinNames());

  return reporter.error(
      Diag::UnknownName,
      describeUnknownName(name, visible, [&](StringRef imported) {
        Module *found = link->module->imports.lookup(imported);
        return found ? found->file : nullptr;
      }));
}

Value Modules::libraryMember(StringRef moduleName, StringRef name) {
  return *findMember(*loadModule(moduleName, /*fromLibrary=*/true), name);
}

void Modules::loadProgram() {
  scopes.prelude = loadModule("prelude", /*fromLibrary=*/true);
  mainModule = &parseModule("", request.sources.main);
  for (const Entry &entry : request.entries)
    if (!entry.feed.empty())
      loadModule(StringRef(entry.feed).split('.').first, /*fromLibrary=*/true);
  if (reporter.diagnostics.empty())
    for (const auto &[name, text] : request.constants)
      applyOverride(name, text);
}

void Modules::evaluateProgram() {
  for (Module &loaded : all)
    evaluateModule(loaded);
}
