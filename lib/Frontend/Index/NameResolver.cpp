// Walks the scopes of each file, and resolves the names in them.

#include "Index/NameResolver.h"

#include "Sources.h"
#include "UnknownNames.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace phasec;
using namespace phasec::frontend;

/// Each takes a search through all that is visible.
static constexpr size_t mostUnknownNames = 200;

class NameResolver::Scope {
public:
  explicit Scope(NameResolver &resolver, bool isDeferred = false)
      : locals(resolver.locals), size(locals.size()),
        deferrals(resolver.deferrals, resolver.deferrals + isDeferred) {}
  ~Scope() { locals.resize(size); }

private:
  std::vector<Local> &locals;
  size_t size;
  llvm::SaveAndRestore<unsigned> deferrals;
};

void NameResolver::resolveFile(const SourceFile &source) {
  file = &source;
  reports = !isLibraryFile(source);
  imports.clear();
  Index::Unit &unit = index.units.at(file);
  for (const ast::Name &name : ast::importsOf(unit.tree)) {
    Reference &reference =
        index.references[name.text.data()] = {name.text, file};
    if (const SourceFile *found = findModule(sources, name.text, !reports))
      reference.symbols = {imports[name.text] = &load(*found, name.text)};
  }
  resolve(unit.tree, *unit.module, /*isCode=*/false);
}

void NameResolver::resolve(const ast::Block &block, Symbol &parent,
                           bool isCode) {
  // What a field's `if` declares stays in scope after it.
  std::optional<Scope> scope;
  if (isCode)
    scope.emplace(*this);
  for (const ast::Stmt &stmt : block.statements)
    resolve(stmt, parent, isCode);
}

void NameResolver::resolve(const ast::Stmt &stmt, Symbol &parent, bool isCode) {
  llvm::SaveAndRestore silent(reports, reports && !stmt.isBroken);
  SmallVector<Symbol *> own;
  if (isCode)
    own = declareAll(stmt, parent);
  else
    for (const ast::Name &name : namesDeclaredBy(stmt))
      own.push_back(declared.lookup(name.text.data()));

  if (const auto *function = std::get_if<ast::Function>(&stmt.node)) {
    if (isCode && !own.empty())
      locals.push_back({own.front()});
    if (!own.empty())
      resolve(*function, *own.front());
    return;
  }
  if (const auto *loop = std::get_if<ast::Loop>(&stmt.node)) {
    Scope scope(*this);
    resolve(loop->head, parent);
    resolve(loop->body, parent, /*isCode=*/true);
  } else if (const auto *update = std::get_if<ast::Update>(&stmt.node)) {
    Scope scope(*this, /*isDeferred=*/true);
    Symbol &block = declare(Kind::Function, "", stmt.text, parent);
    resolve(update->range.get(), block);
    resolve(update->condition.get(), block);
    StringRef item = update->index.text;
    locals.push_back({&declare(Kind::Let, item, item, block)});
    resolve(update->body, block, /*isCode=*/true);
  } else if (const auto *tensor = std::get_if<ast::Tensor>(&stmt.node)) {
    resolve(tensor->type.get(), parent);
    Scope scope(*this, /*isDeferred=*/true);
    resolve(tensor->initializer.get(), parent);
  } else if (const auto *field = std::get_if<ast::Field>(&stmt.node)) {
    if (!own.empty())
      resolve(*field, *own.front());
  } else if (const auto *structure = std::get_if<ast::Struct>(&stmt.node)) {
    for (const ast::Function &function : structure->functions)
      if (Symbol *symbol = declared.lookup(function.name.text.data()))
        resolve(function, *symbol);
    Scope scope(*this, /*isDeferred=*/true);
    if (!own.empty())
      resolve(structure->members, *own.front());
  } else {
    ast::forEachOperand(stmt,
                        [&](const ast::Expr &each) { resolve(&each, parent); });
    if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
      resolve(choice->then, parent, isCode);
      resolve(choice->otherwise, parent, isCode);
    }
  }
  if (parent.kind != Kind::Module || isCode)
    for (const Symbol *symbol : own)
      locals.push_back({isCode ? symbol : parent.findMember(symbol->name)});
}

void NameResolver::resolve(const ast::Expr *expr, Symbol &parent, bool isBase) {
  if (!expr)
    return;
  if (const auto *name = std::get_if<ast::Name>(&expr->node))
    return resolveName(*name, /*prefersModule=*/isBase);
  if (const auto *function = std::get_if<ast::Function>(&expr->node))
    return resolve(*function, declareFunction(*function, parent));
  if (const auto *terms = std::get_if<ast::Comprehension>(&expr->node)) {
    Scope scope(*this);
    resolve(terms->head, parent);
    return resolve(terms->element.get(), parent);
  }
  bool isAccess = std::holds_alternative<ast::Member>(expr->node);
  ast::forEachOperand(
      *expr, [&](const ast::Expr &each) { resolve(&each, parent, isAccess); });
  if (const auto *choice = std::get_if<ast::If>(&expr->node)) {
    resolve(choice->then, parent, /*isCode=*/true);
    resolve(choice->otherwise, parent, /*isCode=*/true);
  }
  if (isAccess || std::holds_alternative<ast::Call>(expr->node))
    dependents.push_back({expr, file, reports});
}

void NameResolver::resolve(const ast::Function &function, Symbol &symbol) {
  resolve(function.batch.get(), symbol);
  for (const ast::Group &group : function.groups) {
    resolve(group.optimizer.get(), symbol);
    resolve(group.target.get(), symbol);
  }
  Scope scope(*this, /*isDeferred=*/true);
  resolve(function.parameters, symbol);
  for (const auto *clause :
       {&function.result, &function.precision, &function.limit})
    resolve(clause->get(), symbol);
  resolve(function.body, symbol, /*isCode=*/true);
}

void NameResolver::resolve(ArrayRef<ast::Parameter> parameters, Symbol &owner) {
  for (auto [parameter, symbol] : llvm::zip(parameters, owner.parameters)) {
    resolve(parameter.type.get(), owner);
    resolve(parameter.fallback.get(), owner);
    locals.push_back({symbol});
  }
}

void NameResolver::resolve(const ast::Field &field, Symbol &symbol) {
  Scope scope(*this, /*isDeferred=*/true);
  resolve(field.parameters, symbol);
  resolve(field.precision.get(), symbol);
  if (field.isOptimizer)
    for (const Symbol *given : ofOptimizers)
      locals.push_back({given});
  for (const Symbol *member : symbol.members)
    locals.push_back({member, member->kind == Kind::Function
                                  ? std::nullopt
                                  : std::optional(deferrals)});
  resolve(field.body, symbol, /*isCode=*/false);
}

void NameResolver::resolve(const ast::LoopHead &head, Symbol &parent) {
  for (const auto *part : {&head.source, &head.condition, &head.limit})
    resolve(part->get(), parent);
  for (const ast::Name &name : ast::namesIn(head.pattern))
    locals.push_back({&declare(Kind::Let, name.text, name.text, parent)});
}

void NameResolver::resolveName(const ast::Name &name, bool prefersModule) {
  Reference &reference = index.references[name.text.data()] = {name.text, file};
  if (const Symbol *symbol = lookup(name.text, prefersModule)) {
    reference.symbols = {symbol};
    return;
  }
  if (isLibraryFile(*file) || index.unknown.size() >= mostUnknownNames)
    return;
  reference.alternatives = visibleSymbols();
  if (!reports)
    return;
  SmallVector<StringRef> names;
  for (const Symbol *symbol : reference.alternatives)
    names.push_back(symbol->name);
  auto imported = [&](StringRef module) {
    return imports.contains(module) ? imports[module]->file : nullptr;
  };
  index.unknown.push_back({Diag::UnknownName,
                           {name.loc},
                           describeUnknownName(name.text, names, imported)});
}

const Symbol *NameResolver::lookup(StringRef name, bool prefersModule) const {
  for (const Local &local : llvm::reverse(locals))
    if (local.symbol->name == name && local.hiddenUpTo < deferrals)
      return local.symbol;
  if (const Symbol *own = index.moduleOf(*file).findMember(name))
    return own;
  const Symbol *module = imports.lookup(name);
  if (module && prefersModule)
    return module;
  if (isExported(name)) {
    for (bool inLibrary : {false, true})
      for (auto [each, exporter] : imports)
        if (const Symbol *found = exporter->findMember(name);
            found && isLibraryFile(*exporter->file) == inLibrary)
          return found;
    if (const Symbol *found = prelude->findMember(name))
      return found;
  }
  auto builtin = llvm::find_if(
      builtins, [&](const Symbol *each) { return each->name == name; });
  return module || builtin == builtins.end() ? module : *builtin;
}

/// From the innermost on, without those that another hides.
std::vector<const Symbol *> NameResolver::visibleSymbols() const {
  llvm::MapVector<StringRef, const Symbol *> visible;
  auto add = [&](const Symbol *symbol) {
    if (!symbol->name.empty() && symbol->name != "_")
      visible.try_emplace(symbol->name, symbol);
  };
  auto addExports = [&](const Symbol &module) {
    for (const Symbol *member : module.members)
      if (isExported(member->name))
        add(member);
  };
  for (const Local &local : llvm::reverse(locals))
    if (local.hiddenUpTo < deferrals)
      add(local.symbol);
  llvm::for_each(index.moduleOf(*file).members, add);
  for (const Symbol *module : imports.values())
    addExports(*module);
  addExports(*prelude);
  llvm::for_each(imports.values(), add);
  llvm::for_each(builtins, add);
  return {visible.values().begin(), visible.values().end()};
}
