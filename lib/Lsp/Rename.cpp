// Renames a symbol in every program of its folder, and then analyses them again
// to see that each name still means what it did.

#include "Features.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace phasec;
using namespace phasec::lsp;

static llvm::Error refuse(const llvm::Twine &why) {
  return llvm::make_error<protocol::LSPError>(
      asUtf8(why.str()), protocol::ErrorCode::RequestFailed);
}

static std::string spellPlace(const SourceFile &file, StringRef name) {
  return llvm::sys::path::filename(file.path).str() + ":" +
         std::to_string(syntax::locate(file, name.data()).line);
}

static llvm::Expected<const Reference *> findRenamed(const View &view,
                                                     size_t offset) {
  const Reference *reference = view.referenceAt(offset);
  if (!reference || reference->symbols.empty())
    return refuse("there is no declared name here");
  const Symbol &symbol = *reference->symbols.front();
  if (!symbol.file || frontend::isLibraryFile(*symbol.file))
    return refuse("'" + symbol.name + "' belongs to the library");
  if (symbol.kind == Symbol::Kind::Module)
    return refuse("a module is named by its file; rename that");
  return reference;
}

llvm::Expected<json::Value> lsp::prepareRename(Workspace &workspace,
                                               const Cursor &cursor) {
  View view = workspace.viewOf(cursor.path);
  llvm::Expected<const Reference *> reference =
      findRenamed(view, cursor.offset);
  if (!reference)
    return reference.takeError();
  return workspace.positionsIn(*view.file).of((*reference)->name);
}

static std::vector<const SourceFile *> ownFilesOf(const Analysis &analysis) {
  std::vector<const SourceFile *> files{&analysis.request.sources.main};
  for (const auto &[name, file] : analysis.request.sources.modules)
    files.push_back(&file);
  return files;
}

/// Refuses if there is a word that may be a use of the symbol, and may not.
static llvm::Error checkAllAreKnown(const Analysis &analysis,
                                    const Symbol &symbol) {
  const frontend::Index &index = analysis.index;
  bool isMember = symbol.parent->kind == Symbol::Kind::Field ||
                  symbol.parent->kind == Symbol::Kind::Struct;
  bool isArgument = llvm::is_contained(symbol.parent->parameters, &symbol);
  bool isHalfTyped =
      llvm::any_of(analysis.findings, [](const frontend::Finding &each) {
        return each.kind == nameOf(syntax::Diag::Syntax) ||
               each.kind == nameOf(syntax::Diag::InvalidToken);
      });
  for (const SourceFile *file : ownFilesOf(analysis)) {
    llvm::ArrayRef<syntax::Token> tokens = index.treeOf(*file).tokens;
    for (const syntax::Token &token : tokens.drop_front()) {
      if (token.text != symbol.name)
        continue;
      const Reference *reference = index.referenceAt(token.text.data());
      bool isLabel = (&token)[1].text == ":";
      if (!reference && !isLabel && isHalfTyped)
        return refuse("a syntax error hides what '" + symbol.name + "' is at " +
                      spellPlace(*file, token.text));
      if (reference && reference->symbols.empty() &&
          !analysis.observations.contains(token.text.data()) &&
          ((&token)[-1].text == "." ? isMember : isLabel && isArgument))
        return refuse("the code at " + spellPlace(*file, token.text) +
                      " is not compiled, so it is unclear whether its '" +
                      symbol.name + "' is this one");
    }
  }
  return llvm::Error::success();
}

/// What a name refers to, in terms that a renaming does not change: for each
/// symbol, its file and its number among that file's tokens.
static std::vector<std::pair<std::string, size_t>>
meaningOf(const frontend::Index &index, StringRef name) {
  std::vector<std::pair<std::string, size_t>> meaning;
  const Reference *reference = index.referenceAt(name.data());
  for (const Symbol *symbol : reference
                                  ? reference->symbols
                                  : llvm::SmallVector<const Symbol *, 1>()) {
    if (!symbol->file || symbol->kind == Symbol::Kind::Module) {
      meaning.emplace_back(symbol->name, 0);
      continue;
    }
    const std::vector<syntax::Token> &tokens =
        index.treeOf(*symbol->file).tokens;
    auto token = llvm::partition_point(tokens, [&](const syntax::Token &each) {
      return each.text.data() < symbol->name.data();
    });
    meaning.emplace_back(symbol->file->path, token - tokens.begin());
  }
  return meaning;
}

static llvm::Error checkSameMeaning(const Analysis &before,
                                    const Analysis &after) {
  auto errorsOf = [](const Analysis &analysis) {
    return llvm::filter_to_vector(
        analysis.findings, [](const frontend::Finding &each) {
          return each.severity == frontend::Severity::Error;
        });
  };
  if (auto errors = errorsOf(after); errors.size() > errorsOf(before).size())
    return refuse("that would be an error at " +
                  llvm::sys::path::filename(errors.back().place.text()) + ": " +
                  errors.back().message);
  for (auto [old, edited] : llvm::zip(ownFilesOf(before), ownFilesOf(after)))
    for (auto [a, b] : llvm::zip(before.index.treeOf(*old).tokens,
                                 after.index.treeOf(*edited).tokens))
      if (meaningOf(before.index, a.text) != meaningOf(after.index, b.text))
        return refuse("'" + b.text + "' would mean something else at " +
                      spellPlace(*edited, b.text));
  return llvm::Error::success();
}

llvm::Expected<json::Value> lsp::rename(Workspace &workspace,
                                        const Cursor &cursor, StringRef name) {
  View view = workspace.viewOf(cursor.path);
  llvm::Expected<const Reference *> asked = findRenamed(view, cursor.offset);
  if (!asked)
    return asked.takeError();
  if (!syntax::isName(name) || name == "_")
    return refuse("'" + name + "' cannot be a name");
  const Symbol &symbol = *(*asked)->symbols.front();
  std::vector<Uses> programs = findUses(workspace, view, symbol);

  // By path: one copy of the file, and where the names are in it.
  std::map<std::string, std::pair<const SourceFile *, std::set<size_t>>> places;
  for (const Uses &uses : programs) {
    if (llvm::Error error = checkAllAreKnown(*uses.view.analysis, symbol))
      return error;
    for (const Reference *each : uses.references) {
      if (frontend::isLibraryFile(*each->file))
        return refuse("the library uses '" + symbol.name + "'");
      auto &[file, offsets] = places[each->file->path];
      file = each->file;
      offsets.insert(each->name.data() - file->text.data());
    }
  }

  frontend::UnsavedFiles edited;
  protocol::WorkspaceEdit edit;
  for (const auto &[path, found] : places) {
    StringRef text = found.first->text;
    size_t done = 0;
    for (size_t offset : found.second) {
      edited[path] += (text.slice(done, offset) + name).str();
      done = offset + symbol.name.size();
      std::optional<protocol::Location> location =
          workspace.locate(*found.first, text.slice(offset, done));
      if (!location)
        return refuse(path + " has no URI");
      edit.changes[location->uri.uri().str()].push_back(
          {location->range, name.str()});
    }
    edited[path] += text.substr(done);
  }
  for (const Uses &uses : programs) {
    const Analysis &before = *uses.view.analysis;
    View after = workspace.analyze(before.request.sources.main.path, edited);
    if (llvm::Error error = checkSameMeaning(before, *after.analysis))
      return error;
  }
  return edit;
}
