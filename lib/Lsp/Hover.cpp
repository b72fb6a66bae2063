// A name's declaration, what it was in each specialisation, and its comment.

#include "Features.h"

#include "llvm/ADT/StringExtras.h"

using namespace phasec;
using namespace phasec::lsp;

static constexpr size_t mostShownCases = 8, longestHead = 400;

std::string lsp::headOf(const Symbol &symbol) {
  if (symbol.kind == Symbol::Kind::Module)
    return ("import " + symbol.name).str();
  std::string head;
  for (StringRef line : llvm::split(symbol.head, '\n')) {
    // Only a string could hold slashes that begin no comment.
    line = (line.contains('"') ? line : line.split("//").first).trim();
    bool isJoined =
        head.empty() || head.ends_with('(') || line.starts_with(")");
    head += ((isJoined || line.empty() ? "" : " ") + line).str();
  }
  if (head.size() > longestHead && symbol.parameters.empty())
    head = head.substr(0, longestHead) + " ...";
  return asUtf8(head);
}

/// Whether it has one value wherever it is used. What else is known of a name
/// may hold in one iteration only.
static bool isConstant(const Symbol &symbol) {
  using Kind = Symbol::Kind;
  return symbol.kind == Kind::Const ||
         (symbol.parent && symbol.kind != Kind::Var &&
          (symbol.parent->kind == Kind::Module ||
           symbol.parent->kind == Kind::Field));
}

/// What all open programs have made of one name.
static frontend::Observation observe(Workspace &workspace,
                                     const std::string &path, size_t offset) {
  frontend::Observation all;
  auto merge = [](auto &into, const auto &cases) {
    for (const std::string &each : cases)
      if (!llvm::is_contained(into, each))
        into.push_back(each);
  };
  for (const View &view : workspace.openViewsOf(path)) {
    frontend::Observation seen =
        view.analysis->observations.lookup(view.file->text.data() + offset);
    merge(all.types, seen.types);
    merge(all.values, seen.values);
    merge(all.calls, seen.calls);
  }
  return all;
}

/// Its fence is longer than any that the code holds.
static std::string codeBlock(StringRef code) {
  std::string fence = "```";
  while (code.contains(fence))
    fence += '`';
  return (fence + "phase\n" + code + "\n" + fence).str();
}

static std::vector<std::string>
describeCases(StringRef name, const Symbol *symbol,
              const frontend::Observation &seen) {
  std::vector<std::string> cases;
  for (const std::string &call : seen.calls)
    cases.push_back(name.str() + call);
  if (!cases.empty() || (symbol && symbol->kind >= Symbol::Kind::Function) ||
      (symbol && symbol->kind == Symbol::Kind::Module))
    return cases;
  bool showsValues = symbol && isConstant(*symbol) && !seen.values.empty();
  for (const std::string &value :
       llvm::ArrayRef(seen.values).take_front(showsValues ? SIZE_MAX : 0))
    cases.push_back(name.str() +
                    (seen.types.size() == 1 ? ": " + seen.types[0] : "") +
                    " = " + value);
  if (!showsValues || seen.types.size() > 1)
    for (const std::string &type : seen.types)
      cases.push_back(name.str() + ": " + type);
  return cases;
}

json::Value lsp::hover(Workspace &workspace, const Cursor &cursor) {
  // A generic function of a module is specialised by the programs that use it.
  std::vector<View> views = workspace.openViewsOf(cursor.path);
  View view = views.front();
  for (const View &each : llvm::reverse(views))
    if (const Reference *found = each.referenceAt(cursor.offset);
        found && !found->symbols.empty())
      view = each;
  const Reference *reference = view.referenceAt(cursor.offset);
  if (!reference)
    return nullptr;
  const Symbol *symbol =
      reference->symbols.empty() ? nullptr : reference->symbols.front();
  frontend::Observation seen = observe(
      workspace, cursor.path, reference->name.data() - view.file->text.data());
  // Code that is not compiled can still name what is.
  if (seen.types.empty() && symbol)
    seen = view.analysis->observations.lookup(symbol->name.data());

  std::vector<std::string> parts;
  if (symbol && symbol->head != symbol->name)
    parts.push_back(codeBlock(headOf(*symbol)));
  std::vector<std::string> cases = describeCases(reference->name, symbol, seen);
  if (cases.size() > mostShownCases) {
    cases.resize(mostShownCases);
    cases.emplace_back("// and others");
  }
  if (!cases.empty())
    parts.push_back(codeBlock(llvm::join(cases, "\n")));
  if (symbol)
    parts.push_back(view.index().documentationOf(*symbol));
  llvm::erase(parts, "");
  if (parts.empty())
    return nullptr;
  protocol::Hover shown(workspace.positionsIn(*view.file).of(reference->name));
  shown.contents.value = asUtf8(llvm::join(parts, "\n\n"));
  return shown;
}
