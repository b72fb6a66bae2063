// What can be written at the cursor. The program is analysed with an unknown
// name there, and the answer is what the compiler would have taken instead.

#include "Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace phasec;
using namespace phasec::lsp;

using ItemKind = protocol::CompletionItemKind;

static constexpr llvm::StringLiteral placeholder = "being_completed";
/// These are not reserved.
static constexpr llvm::StringLiteral declarationWords[] = {
    "extern", "field",  "kernel", "optimizer", "param",
    "state",  "struct", "train",  "update"};

static ItemKind itemKindOf(const Symbol &symbol) {
  // In the order of `Symbol::Kind`.
  static constexpr ItemKind kinds[] = {
      ItemKind::Module,   ItemKind::Constant, ItemKind::Variable,
      ItemKind::Variable, ItemKind::Variable, ItemKind::Field,
      ItemKind::Property, ItemKind::Function, ItemKind::Function,
      ItemKind::Struct,   ItemKind::Class};
  return kinds[size_t(symbol.kind)];
}

namespace {
/// It keeps the order in which they are added, and the first of each label.
class Items {
public:
  void add(const llvm::Twine &label, ItemKind kind, std::string detail = "",
           StringRef documentation = "") {
    if (!labels.insert(label.str()).second)
      return;
    protocol::CompletionItem &item = list.items.emplace_back(
        label, kind, llvm::formatv("{0,0+5}", list.items.size()).str());
    item.detail = std::move(detail);
    if (!documentation.empty())
      item.documentation = {protocol::MarkupKind::Markdown,
                            asUtf8(documentation)};
  }

  protocol::CompletionList list;

private:
  llvm::StringSet<> labels;
};
} // namespace

static void addModules(Items &items, StringRef path) {
  namespace paths = llvm::sys::path;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(paths::parent_path(path), error),
       end;
       !error && entry != end; entry.increment(error))
    if (entry->path() != path && entry->path().ends_with(".phase") &&
        syntax::isName(paths::stem(entry->path())))
      items.add(paths::stem(entry->path()), ItemKind::Module);
  for (const auto &[name, file] : frontend::libraryFiles())
    if (name != "prelude")
      items.add(name, ItemKind::Module,
                asUtf8(syntax::lineOf(file, 1).ltrim("/ ")));
}

static bool isInImport(const syntax::Token *token) {
  for (; !token->startsStatement && !token->startsLine; --token)
    if (token[-1].text == "import")
      return true;
  return false;
}

json::Value lsp::complete(Workspace &workspace, const Cursor &cursor) {
  StringRef text = workspace.textOf(cursor.path);
  auto isWordCharacter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  size_t begin = cursor.offset;
  while (begin && isWordCharacter(text[begin - 1]))
    --begin;
  Items items;
  if (begin < cursor.offset && llvm::isDigit(text[begin]))
    return items.list;
  View view = workspace.analyze(
      cursor.path,
      {{cursor.path, (text.take_front(begin) + placeholder +
                      text.substr(cursor.offset).drop_while(isWordCharacter))
                         .str()}});
  const frontend::Index &index = view.index();
  // In a comment, a string or a number, no token begins there.
  const std::vector<syntax::Token> &tokens = index.treeOf(*view.file).tokens;
  auto token = llvm::find_if(tokens, [&](const syntax::Token &each) {
    return each.text == placeholder &&
           size_t(each.text.data() - view.file->text.data()) == begin;
  });
  if (token == tokens.end())
    return items.list;
  if (isInImport(&*token)) {
    addModules(items, cursor.path);
    return items.list;
  }
  const Reference *reference = index.referenceAt(token->text.data());
  // A new name is being declared.
  if (reference && !reference->symbols.empty())
    return items.list;

  StringRef previous = token == tokens.begin() ? "" : token[-1].text;
  const Symbol *callee = findOpenCall(view, begin).callee;
  if (callee && callee->file && (previous == "(" || previous == ","))
    for (const Symbol *parameter : callee->parameters)
      items.add(parameter->name + (token[1].text == ":" ? "" : ":"),
                ItemKind::Property, headOf(*parameter),
                index.documentationOf(*parameter));
  auto members =
      view.analysis->observations.lookup(token->text.data()).alternatives;
  for (const Symbol *symbol :
       reference ? reference->alternatives : std::vector<const Symbol *>()) {
    auto seen = llvm::find_if(
        members, [&](auto &each) { return each.first == symbol->name; });
    bool showsType =
        seen != members.end() && symbol->kind < Symbol::Kind::Function;
    items.add(symbol->name, itemKindOf(*symbol),
              showsType ? seen->second : headOf(*symbol),
              index.documentationOf(*symbol));
  }
  for (auto &[name, type] : members)
    items.add(name, ItemKind::Field, type);
  if (previous == ".")
    return items.list;
  for (StringRef word : syntax::reservedWords())
    items.add(word, ItemKind::Keyword);
  if (token->startsStatement && !reference)
    for (StringRef word : declarationWords)
      items.add(word, ItemKind::Keyword);
  return items.list;
}
