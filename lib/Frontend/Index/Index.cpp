// Resolves members and named arguments, and answers questions about names.

#include "phasec/Frontend/Index.h"

#include "Index/NameResolver.h"
#include "Sources.h"
#include "phasec/Syntax/Hints.h"

using namespace phasec;
using namespace phasec::frontend;

/// How far one name is followed to another, as in `let a = b`.
static constexpr unsigned mostAliases = 16;

const Symbol *Symbol::findMember(StringRef member) const {
  auto found = llvm::find_if(
      members, [&](const Symbol *each) { return each->name == member; });
  return found == members.end() ? nullptr : *found;
}

namespace phasec::frontend {

class MemberResolver {
public:
  explicit MemberResolver(Index &index) : index(index) {}

  void run(ArrayRef<Dependent> dependents) {
    // `a.b.c` may need a member that a later declaration resolves.
    for (int round = 0; round < 2; ++round)
      for (const Dependent &each : dependents)
        if (std::holds_alternative<ast::Member>(each.expr->node))
          resolveMember(each, /*isLast=*/round);
    for (const Dependent &each : dependents)
      if (const auto *call = std::get_if<ast::Call>(&each.expr->node))
        resolveArguments(*call, each.file);
  }

private:
  static bool hasMembers(const Symbol *symbol) {
    return symbol && (symbol->kind == Symbol::Kind::Struct ||
                      symbol->kind == Symbol::Kind::Field);
  }

  /// The module that an expression is, or the struct or field of its value.
  const Symbol *ownerOf(const ast::Expr &expr, unsigned depth = 0) const {
    if (const auto *call = std::get_if<ast::Call>(&expr.node)) {
      const Symbol *callee = index.calleeOf(ast::lastNameOf(*call->callee));
      return !callee || hasMembers(callee) ? callee : declaredTypeOf(*callee);
    }
    const Symbol *symbol = index.symbolOf(expr);
    if (!symbol || symbol->kind == Symbol::Kind::Module)
      return symbol;
    if (symbol->type)
      return declaredTypeOf(*symbol);
    if (symbol->value && depth < mostAliases)
      return ownerOf(*symbol->value, depth + 1);
    // A struct's function takes the struct first.
    const Symbol *function = symbol->parent;
    bool isSelf = symbol->kind == Symbol::Kind::Parameter &&
                  function->parameters.front() == symbol &&
                  function->parent->kind == Symbol::Kind::Struct;
    return isSelf ? function->parent : nullptr;
  }

  const Symbol *declaredTypeOf(const Symbol &symbol) const {
    const Symbol *type = symbol.type ? index.symbolOf(*symbol.type) : nullptr;
    return hasMembers(type) ? type : nullptr;
  }

  void resolveMember(const Dependent &dependent, bool isLast) {
    const auto &[base, name] = std::get<ast::Member>(dependent.expr->node);
    if (name.empty())
      return;
    Reference &reference =
        index.references[name.data()] = {name, dependent.file};
    SmallVector<const Symbol *> owners;
    if (auto seen = index.observations.find(name.data());
        seen != index.observations.end())
      for (const char *place : seen->second.owners)
        owners.push_back(ownerAt(place));
    else
      owners.push_back(ownerOf(*base));
    llvm::erase(owners, nullptr);

    auto isOpen = [](const Symbol *owner, StringRef member) {
      return owner->kind != Symbol::Kind::Module || isExported(member);
    };
    for (const Symbol *owner : owners)
      if (const Symbol *member = owner->findMember(name);
          member && isOpen(owner, name))
        reference.symbols.push_back(member);
    if (!isLast || !reference.symbols.empty() || owners.empty())
      return;
    const Symbol &owner = *owners.front();
    SmallVector<StringRef> names;
    for (const Symbol *member : owner.members)
      if (isOpen(&owner, member->name)) {
        reference.alternatives.push_back(member);
        names.push_back(member->name);
      }
    if (dependent.reports && owner.kind == Symbol::Kind::Module)
      index.unknown.push_back(
          {Diag::UnknownMember,
           {dependent.expr->loc},
           ("the module '" + owner.name + "' has no member '" + name + "'" +
            hintForName(name, names))
               .str()});
  }

  const Symbol *ownerAt(const char *place) const {
    for (const auto &[file, unit] : index.units)
      if (file->text.data() == place)
        return unit.module;
    return index.declaredAt(place);
  }

  void resolveArguments(const ast::Call &call, const SourceFile *file) {
    StringRef called = ast::lastNameOf(*call.callee);
    SmallVector<const Symbol *> callees{index.calleeOf(called)};
    if (auto seen = index.observations.find(called.data());
        seen != index.observations.end() && seen->second.callees.size() > 1)
      callees =
          llvm::map_to_vector(seen->second.callees, [&](const char *place) {
            return index.declaredAt(place);
          });
    llvm::erase(callees, nullptr);
    for (const auto &[name, value] : call.arguments) {
      if (name.text.empty())
        continue;
      Reference &reference =
          index.references[name.text.data()] = {name.text, file};
      for (const Symbol *callee : callees)
        for (const Symbol *parameter : callee->parameters)
          if (parameter->name == name.text)
            reference.symbols.push_back(parameter);
    }
  }

  Index &index;
};

} // namespace phasec::frontend

Index::Index(const Sources &sources, const Observations &observations)
    : observations(observations) {
  MemberResolver(*this).run(NameResolver(*this, sources).run());
}

const Reference *Index::referenceAt(const char *place) const {
  auto found = references.find(place);
  return found == references.end() ? nullptr : &found->second;
}

const Symbol *Index::declaredAt(const char *place) const {
  const Reference *reference = referenceAt(place);
  return reference && !reference->symbols.empty() ? reference->symbols.front()
                                                  : nullptr;
}

const Symbol *Index::symbolOf(const ast::Expr &expr) const {
  return declaredAt(ast::lastNameOf(expr).data());
}

const Symbol *Index::calleeOf(StringRef name) const {
  auto seen = observations.find(name.data());
  if (seen != observations.end() && !seen->second.callees.empty())
    return declaredAt(seen->second.callees.front());
  const Symbol *symbol = declaredAt(name.data());
  return symbol ? calleeOf(*symbol, 0) : nullptr;
}

const Symbol *Index::calleeOf(const Symbol &symbol, unsigned depth) const {
  if (symbol.kind >= Symbol::Kind::Function)
    return &symbol;
  if (!symbol.value || depth == mostAliases)
    return nullptr;
  // It is another name for a function, or a field's instance.
  const auto *call = std::get_if<ast::Call>(&symbol.value->node);
  const Symbol *source = symbolOf(call ? *call->callee : *symbol.value);
  if (!source || !call)
    return source ? calleeOf(*source, depth + 1) : nullptr;
  return source->kind == Symbol::Kind::Field ? source->findMember("call")
                                             : nullptr;
}

const ast::File &Index::treeOf(const SourceFile &file) const {
  return units.at(&file).tree;
}

const Symbol &Index::moduleOf(const SourceFile &file) const {
  return *units.at(&file).module;
}

std::string Index::documentationOf(const Symbol &symbol) const {
  if (!symbol.file)
    return symbol.help.str();
  const ast::File &tree = treeOf(*symbol.file);
  if (symbol.kind == Symbol::Kind::Module) {
    uint32_t line = 1;
    for (const Token &comment : tree.comments)
      line += comment.startsLine && comment.loc.line == line;
    return line > 1 ? ast::commentOn(tree, line) : "";
  }
  // A comment is about the first declaration of its line.
  const Token &first =
      *llvm::partition_point(tree.tokens, [&](const Token &each) {
        return each.text.data() < symbol.text.data();
      });
  return first.startsLine ? ast::commentOn(tree, first.loc.line) : "";
}
