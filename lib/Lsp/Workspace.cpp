// The open documents, the files beside them, and what is known of each.

#include "Workspace.h"

#include "phasec/Runtime/File.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/LSP/Logging.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::lsp;

namespace fs = llvm::sys::fs;
using llvm::sys::path::parent_path;

const Reference *View::referenceAt(size_t offset) const {
  const char *place = file->text.data() + offset;
  auto after = index().references.upper_bound(place);
  if (after == index().references.begin())
    return nullptr;
  const Reference &before = std::prev(after)->second;
  return before.file == file && place <= before.name.end() ? &before : nullptr;
}

const SourceFile *lsp::findOwnFile(const Analysis &analysis, StringRef path) {
  const frontend::Sources &sources = analysis.request.sources;
  for (const auto &[name, file] : sources.modules)
    if (file.path == path)
      return &file;
  return sources.main.path == path ? &sources.main : nullptr;
}

Workspace::Workspace(bool gpuDefaults) : gpuDefaults(gpuDefaults) {
  std::string all;
  for (const auto &[name, file] : frontend::libraryFiles())
    all += name + file.text;
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder))
    return;
  llvm::sys::path::append(folder, "phasec",
                          "library-" +
                              llvm::utohexstr(llvm::xxh3_64bits(all), true));
  libraryFolder = folder.str();
}

std::vector<std::string> Workspace::forget(const std::string &path) {
  // Any file beside a program may be, or become, one of its modules.
  std::vector<std::string> changed;
  for (const auto &[other, document] : documents) {
    if (parent_path(other) != parent_path(path) ||
        (other != path && views.contains(other) &&
         !findOwnFile(*views[other].analysis, path) &&
         views[other].analysis->findings.empty()))
      continue;
    views.erase(other);
    changed.insert(other == path ? changed.begin() : changed.end(), other);
  }
  return changed;
}

std::vector<std::string> Workspace::write(const Document &document,
                                          std::string text) {
  std::string path = document.uri.file().str();
  documents[path] = document;
  texts[path] = std::move(text);
  return forget(path);
}

std::vector<std::string> Workspace::close(const std::string &path) {
  documents.erase(path);
  texts.erase(path);
  views.erase(path);
  return forget(path);
}

std::vector<std::string> Workspace::forgetAll() {
  views.clear();
  auto paths = llvm::make_first_range(documents);
  return {paths.begin(), paths.end()};
}

const Workspace::Document *
Workspace::findDocument(const std::string &path) const {
  auto found = documents.find(path);
  return found == documents.end() ? nullptr : &found->second;
}

bool Workspace::isLibraryCopy(StringRef path) const {
  return parent_path(path) == libraryFolder;
}

View Workspace::analyze(const std::string &path,
                        frontend::UnsavedFiles edited) const {
  edited.insert(texts.begin(), texts.end());
  frontend::Request request{.gpuDefaults = gpuDefaults};
  frontend::Findings faults;
  if (isLibraryCopy(path)) {
    request.sources.main =
        frontend::libraryFile(llvm::sys::path::stem(path), edited[path]);
  } else if (llvm::Error error = frontend::loadSources(path, edited)
                                     .moveInto(request.sources)) {
    faults = frontend::toFindings(std::move(error));
    request.sources.main = {path,
                            faults[0].place.path == path ? "" : edited[path]};
  }
  auto analysis = std::make_shared<Analysis>(std::move(request));
  if (!faults.empty())
    analysis->findings = std::move(faults);
  return {analysis, &analysis->request.sources.main};
}

View Workspace::viewOf(const std::string &path) {
  if (!documents.contains(path))
    return analyze(path, {});
  if (!views.contains(path))
    views[path] = analyze(path, {});
  return views[path];
}

static void addIfImporting(const View &program, const std::string &path,
                           std::vector<View> &found) {
  if (const SourceFile *file = findOwnFile(*program.analysis, path))
    found.push_back({program.analysis, file});
}

std::vector<View> Workspace::openViewsOf(const std::string &path) {
  std::vector<View> found{viewOf(path)};
  for (const auto &[other, document] : documents)
    if (other != path && parent_path(other) == parent_path(path))
      addIfImporting(viewOf(other), path, found);
  return found;
}

std::vector<View> Workspace::allViewsOf(const std::string &path) {
  std::vector<View> found = openViewsOf(path);
  std::string module = llvm::sys::path::stem(path).str();
  std::error_code error;
  for (fs::directory_iterator entry(parent_path(path), error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string &other = entry->path();
    if (other == path || documents.contains(other) ||
        !other.ends_with(".phase") || !fs::is_regular_file(other))
      continue;
    std::optional<frontend::Sources> sources =
        llvm::expectedToOptional(frontend::loadSources(other, texts));
    if (sources && sources->modules.contains(module))
      addIfImporting(viewOf(other), path, found);
  }
  return found;
}

Positions Workspace::positionsIn(const SourceFile &file) const {
  // An editor does not show the mark of a file that it opens.
  return Positions(texts.contains(file.path)
                       ? StringRef(file.text)
                       : syntax::withoutByteOrderMark(file.text));
}

std::optional<protocol::Location> Workspace::locate(const SourceFile &file,
                                                    StringRef part) const {
  std::string path = file.path;
  if (frontend::isLibraryFile(file)) {
    path = libraryFolder + "/" + llvm::sys::path::filename(path).str();
    if (libraryFolder.empty() || fs::create_directories(libraryFolder) ||
        (!fs::exists(path) && (!runtime::writeFile(path, file.text).ok() ||
                               fs::setPermissions(path, fs::all_read)))) {
      protocol::Logger::error("cannot write {0}", path);
      return std::nullopt;
    }
  }
  std::optional<protocol::URIForFile> uri =
      documents.contains(path)
          ? documents.at(path).uri
          : llvm::expectedToOptional(protocol::URIForFile::fromFile(path));
  if (!uri)
    return std::nullopt;
  return protocol::Location(*uri, positionsIn(file).of(part));
}
