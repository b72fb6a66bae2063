// Findings as the protocol's diagnostics.

#include "Features.h"

#include "llvm/Support/Path.h"

using namespace phasec;
using namespace phasec::lsp;

using frontend::Finding;
using frontend::Place;

static StringRef textAt(const SourceFile &file, const Place &place) {
  StringRef line = syntax::lineOf(file, std::max(place.line, 1U));
  return place.line ? line.slice(place.column - 1, place.endColumn - 1) : line;
}

static const SourceFile *fileOf(const View &view, const Place &place) {
  for (const auto &[name, file] : frontend::libraryFiles())
    if (file.path == place.path)
      return &file;
  return findOwnFile(*view.analysis, place.path);
}

/// For a finding elsewhere: the call that leads there, or else the import.
static StringRef findCause(const View &view, const Finding &finding) {
  for (const frontend::Note &note : finding.notes)
    if (note.place.path == view.file->path)
      return textAt(*view.file, note.place);
  std::vector<syntax::ast::Name> imports =
      importsOf(view.index().treeOf(*view.file));
  for (const syntax::ast::Name &name : imports)
    if (name.text == llvm::sys::path::stem(finding.place.path))
      return name.text;
  return imports.empty() ? textAt(*view.file, {}) : imports.front().text;
}

json::Array lsp::toDiagnostics(const Workspace &workspace, const View &view,
                               const frontend::Findings &findings) {
  Positions positions = workspace.positionsIn(*view.file);
  json::Array diagnostics;
  for (const Finding &finding : findings) {
    json::Array related;
    auto relate = [&](const Place &place, StringRef message) {
      if (const SourceFile *file = fileOf(view, place))
        if (auto location = workspace.locate(*file, textAt(*file, place)))
          related.push_back(json::Object{{"location", toOwnedJson(*location)},
                                         {"message", asUtf8(message)}});
    };
    std::string message = finding.message;
    bool isHere = finding.place.path == view.file->path;
    if (!isHere && !finding.place.path.empty()) {
      relate(finding.place, "found here");
      message = llvm::sys::path::filename(finding.place.text()).str() + ": " +
                message;
    }
    for (const frontend::Note &note : finding.notes)
      relate(note.place, note.message);
    json::Object diagnostic{
        {"range", positions.of(isHere ? textAt(*view.file, finding.place)
                                      : findCause(view, finding))},
        // The protocol's first three are error, warning and information.
        {"severity", int(finding.severity) + 1},
        {"source", "phasec"},
        {"message", asUtf8(message)},
        {"relatedInformation", std::move(related)}};
    if (!finding.kind.empty())
      diagnostic["code"] = finding.kind;
    diagnostics.push_back(std::move(diagnostic));
  }
  return diagnostics;
}
