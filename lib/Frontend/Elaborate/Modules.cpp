// Loads modules, evaluates their declarations, and looks names up.

#include "Elaborate/Elaborator.h"

#include "Sources.h"
#include "Syntax/Parser.h"

using namespace phasec;
using namespace phasec::frontend;

static bool isExported(StringRef name) { return !name.starts_with("_"); }

Module *Elaborator::loadModule(StringRef name, bool fromLibrary) {
  const SourceFile *file = findModule(request.sources, name, fromLibrary);
  if (!file) {
    SmallVector<StringRef> known(llvm::make_first_range(libraryFiles()));
    error(Diag::UnknownModule,
          "there is no '" + name +
              ".phase' beside the program or in the library" +
              suggest(name, known));
    return nullptr;
  }
  for (Module &loaded : modules)
    if (loaded.file == file)
      return &loaded;
  return &parseModule(name, *file);
}

Module &Elaborator::parseModule(StringRef name, const SourceFile &file) {
  Module &parsed = modules.emplace_back();
  parsed.name = name;
  parsed.path = name.str();
  parsed.file = &file;
  parsed.syntax = parseFile(file, diagnostics);
  parsed.scope = newVariable({});
  parsed.scope->module = &parsed;

  for (const ast::Stmt &stmt : parsed.syntax.statements)
    for (const ast::Name &declared : namesDeclaredBy(stmt))
      if (!parsed.members.insert({declared.text, {{}, &stmt}}).second)
        errorAt(declared.loc, Diag::Duplicate,
                "'" + declared.text + "' is declared twice");
  for (const ast::Name &import : ast::importsOf(parsed.syntax)) {
    SaveAndRestore at(here, import.loc);
    if (Module *imported = loadModule(import.text, isLibraryFile(file)))
      parsed.imports[import.text] = imported;
  }
  return parsed;
}

void Elaborator::applyOverride(const std::string &name,
                               const std::string &text) {
  SourceFile &file = overrideTexts.emplace_back("-D " + name, text);
  SaveAndRestore at(here, SourceLoc{&file});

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
      ast::ExprPtr value = parseExpression(file, diagnostics);
      if (loaded)
        loaded->overrides[&stmt] = std::move(value);
    }
  };
  for (Module &loaded : modules)
    search(loaded.name, loaded.syntax, &loaded);
  StringRef owner = StringRef(name).split('.').first;
  const SourceFile *unused = findModule(request.sources, owner, true);
  if (!isFound && unused)
    search(owner, parseFile(*unused, diagnostics), nullptr);
  if (!isFound)
    error(
        Diag::UnknownConstant,
        "there is no const '" + name + "'" +
            suggest(name, SmallVector<StringRef>(known.begin(), known.end())));
}

void Elaborator::evaluateModule(Module &target) {
  if (std::exchange(target.isEvaluated, true))
    return;
  if (!isFirstEdition())
    llvm::append_range(diagnostics, target.syntax.unreachable);
  for (auto [name, imported] : target.imports)
    evaluateModule(*imported);
  for (const ast::Stmt &stmt : target.syntax.statements)
    evaluateDeclaration(target, stmt);
}

void Elaborator::evaluateDeclaration(Module &owner, const ast::Stmt &stmt) {
  if (!owner.progress.try_emplace(&stmt, false).second)
    return;
  SaveAndRestore inModule(scope, owner.scope);
  SaveAndRestore outsideCalls(frame, &frames.front());
  size_t firstInstance = instances.size();
  std::string prefix = pathOf(owner, "unnamed");
  declare(stmt, owner, [&](const ast::Name &name, const Value &value) {
    owner.members[name.text].value = value;
    prefix = pathOf(owner, name.text);
    givePaths(value, prefix);
  });
  giveRemainingPaths(firstInstance, prefix);
  owner.progress[&stmt] = true;
}

std::optional<Value> Elaborator::findMember(Module &owner, StringRef name) {
  auto found = owner.members.find(name);
  if (found == owner.members.end())
    return std::nullopt;
  const ast::Stmt *declaration = found->second.declaration;
  evaluateDeclaration(owner, *declaration);
  if (!owner.progress[declaration])
    return error(Diag::Cycle, "'" + name + "' is defined in terms of itself");
  return found->second.value;
}

std::optional<Value> Elaborator::findImported(Module &importer,
                                              StringRef name) {
  if (!isExported(name))
    return std::nullopt;
  Module *source = nullptr;
  for (auto [moduleName, imported] : importer.imports) {
    if (!imported->members.contains(name))
      continue;
    if (source)
      return error(Diag::AmbiguousName,
                   "'" + name + "' could be '" + source->name + "." + name +
                       "' or '" + moduleName + "." + name + "'");
    source = imported;
  }
  return findMember(source ? *source : modules.front(), name);
}

Value Elaborator::lookup(StringRef name, bool prefersModule) {
  Variable *link = scope;
  for (; !link->module; link = link->outer) {
    --stepsLeft;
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
  if (std::optional<Value> builtin = findBuiltin(name, request.gpuDefaults);
      builtin && (!name.starts_with("_") || isLibraryFile(*home.file)))
    return *builtin;
  return unknownName(name);
}

Value Elaborator::unknownName(StringRef name) {
  std::vector<StringRef> visible;
  Variable *link = scope;
  for (; !link->module; link = link->outer) {
    visible.push_back(link->name);
    if (link->instance)
      llvm::append_range(visible, link->instance->members.keys());
  }
  llvm::append_range(visible, link->module->members.keys());
  llvm::append_range(visible, link->module->imports.keys());
  SmallVector<Module *> exporters(link->module->imports.values());
  exporters.push_back(&modules.front());
  for (Module *exporter : exporters)
    llvm::append_range(
        visible, llvm::make_filter_range(exporter->members.keys(), isExported));
  llvm::append_range(visible, builtinNames());

  auto hintAt = [&](const std::string &moduleName) {
    Module *imported = link->module->imports.lookup(moduleName);
    if (!imported)
      return "; it needs 'import " + moduleName + "'";
    if (isLibraryFile(*imported->file))
      return "; the model keeps an older '" + moduleName + "', which lacks it";
    return "; " + imported->file->path +
           " takes the place of the library's module, and lacks it";
  };
  std::string hint = suggest(name, visible);
  for (const auto &[moduleName, file] : libraryFiles()) {
    if (isReservedModule(moduleName) || !isExported(name) ||
        !StringRef(file.text).contains(name))
      continue;
    Diagnostics ignored;
    ast::Block syntax = parseFile(file, ignored);
    for (const ast::Stmt &stmt : syntax.statements)
      for (const ast::Name &declared : namesDeclaredBy(stmt))
        if (declared.text == name)
          hint = hintAt(moduleName);
  }
  return error(Diag::UnknownName, "unknown name '" + name + "'" + hint);
}

Value Elaborator::libraryMember(StringRef moduleName, StringRef name) {
  return *findMember(*loadModule(moduleName, /*fromLibrary=*/true), name);
}

Variable *Elaborator::newVariable(Value value) {
  stepsLeft -= 2;
  Variable &variable = variables.emplace_back();
  variable.value = std::move(value);
  variable.number = variables.size() - 1;
  return &variable;
}

Variable *Elaborator::bind(StringRef name, Value value) {
  Variable *variable = newVariable(std::move(value));
  variable->name = name == "_" ? "" : name;
  variable->outer = scope;
  variable->isExact = frame->isExact;
  return scope = variable;
}

Variable *Elaborator::findVariable(StringRef name) {
  for (Variable *link = scope; link; link = link->outer) {
    if (link->name == name)
      return link;
    if (link->instance && link->instance->members.contains(name))
      break;
  }
  return nullptr;
}
