// Definitions, references and the outline.

#include "Features.h"

#include <set>

using namespace phasec;
using namespace phasec::lsp;

/// Where the editor puts its cursor.
static StringRef anchorOf(const Symbol &symbol) {
  return symbol.kind == Symbol::Kind::Module ? symbol.text.take_front(0)
                                             : symbol.name;
}

json::Value lsp::findDefinitions(Workspace &workspace, const Cursor &cursor) {
  std::set<protocol::Location> found;
  for (const View &view : workspace.openViewsOf(cursor.path))
    if (const Reference *reference = view.referenceAt(cursor.offset))
      for (const Symbol *symbol : reference->symbols)
        if (symbol->file)
          if (auto location =
                  workspace.locate(*symbol->file, anchorOf(*symbol)))
            found.insert(*location);
  return json::Array(llvm::map_range(found, toOwnedJson));
}

std::vector<Uses> lsp::findUses(Workspace &workspace, const View &view,
                                const Symbol &symbol) {
  // Each program has its own copy of a file, and so its own symbols.
  auto isSame = [&](const Symbol *other) {
    auto offsetOf = [](const Symbol &each) {
      return anchorOf(each).data() - each.file->text.data();
    };
    return other == &symbol ||
           (other->file && symbol.file &&
            other->file->path == symbol.file->path &&
            other->kind == symbol.kind && offsetOf(*other) == offsetOf(symbol));
  };
  bool isOwn = symbol.file && !frontend::isLibraryFile(*symbol.file);
  std::vector<Uses> all;
  for (const View &program :
       isOwn ? workspace.allViewsOf(symbol.file->path) : std::vector{view}) {
    Uses &uses = all.emplace_back(program);
    for (const auto &[place, reference] : program.index().references)
      if (llvm::any_of(reference.symbols, isSame))
        uses.references.push_back(&reference);
  }
  return all;
}

json::Value lsp::findReferences(Workspace &workspace, const Cursor &cursor,
                                bool withDeclaration) {
  View view = workspace.viewOf(cursor.path);
  const Reference *asked = view.referenceAt(cursor.offset);
  std::set<protocol::Location> found;
  if (!asked)
    return json::Array();
  for (const Symbol *symbol : asked->symbols)
    for (const Uses &uses : findUses(workspace, view, *symbol))
      for (const Reference *each : uses.references) {
        bool declares =
            each->name.data() == each->symbols.front()->name.data() &&
            symbol->kind != Symbol::Kind::Module;
        bool isWanted = declares ? withDeclaration
                                 : each->file == view.file ||
                                       !frontend::isLibraryFile(*each->file);
        if (auto location = isWanted ? workspace.locate(*each->file, each->name)
                                     : std::nullopt)
          found.insert(*location);
      }
  return json::Array(llvm::map_range(found, toOwnedJson));
}

static std::vector<protocol::DocumentSymbol>
outlineOf(const Symbol &owner, const Positions &positions) {
  using Kind = protocol::SymbolKind;
  // In the order of `Symbol::Kind`.
  static constexpr Kind kinds[] = {
      Kind::Module,   Kind::Constant, Kind::Variable, Kind::Variable,
      Kind::Variable, Kind::Field,    Kind::Array,    Kind::Function,
      Kind::Function, Kind::Struct,   Kind::Class};
  std::vector<protocol::DocumentSymbol> entries;
  for (const Symbol *member : owner.members) {
    if (member->kind == Symbol::Kind::Parameter || member->name.empty())
      continue;
    protocol::DocumentSymbol &entry = entries.emplace_back(
        member->name, kinds[size_t(member->kind)], positions.of(member->text),
        positions.of(member->name));
    entry.detail = headOf(*member);
    entry.children = outlineOf(*member, positions);
  }
  return entries;
}

json::Value lsp::outline(Workspace &workspace, const Cursor &cursor) {
  View view = workspace.viewOf(cursor.path);
  return outlineOf(view.index().moduleOf(*view.file),
                   workspace.positionsIn(*view.file));
}
