// The open documents, the files beside them, and what is known of each.

#ifndef PHASEC_LSP_WORKSPACE_H
#define PHASEC_LSP_WORKSPACE_H

#include "Positions.h"
#include "phasec/Frontend/Analysis.h"

namespace phasec::lsp {

using frontend::Analysis;
using frontend::Reference;
using frontend::SourceFile;
using frontend::Symbol;

/// A file as a part of one program.
struct View {
  std::shared_ptr<const Analysis> analysis;
  const SourceFile *file = nullptr;

  const frontend::Index &index() const { return analysis->index; }
  /// The name that holds a byte, or ends just before it.
  const Reference *referenceAt(size_t offset) const;
};

/// One of a program's own files; null if it has none of this path.
const SourceFile *findOwnFile(const Analysis &analysis, StringRef path);

class Workspace {
public:
  explicit Workspace(bool gpuDefaults);

  struct Document {
    protocol::URIForFile uri;
    int64_t version = 0;
  };

  /// These give the open documents whose programs have changed with it.
  std::vector<std::string> write(const Document &document, std::string text);
  std::vector<std::string> close(const std::string &path);
  /// For when files may have changed on the disk. It gives all documents.
  std::vector<std::string> forgetAll();

  /// Null unless it is open.
  const Document *findDocument(const std::string &path) const;
  const std::string &textOf(const std::string &path) const {
    return texts.at(path);
  }
  /// Whether it is one of the files that `locate` has made of the library.
  bool isLibraryCopy(StringRef path) const;

  /// A file as the main one of its program, with `edited` texts in place of
  /// the workspace's. If its files cannot be gathered, that is the first
  /// finding.
  View analyze(const std::string &path, frontend::UnsavedFiles edited) const;
  View viewOf(const std::string &path);
  /// That view, and the file as a module of the other open documents.
  std::vector<View> openViewsOf(const std::string &path);
  /// The same for all programs in the file's folder.
  std::vector<View> allViewsOf(const std::string &path);

  /// Where an editor finds a part of a file. The library is built in, so this
  /// writes its files to the cache.
  std::optional<protocol::Location> locate(const SourceFile &file,
                                           StringRef part) const;
  Positions positionsIn(const SourceFile &file) const;

private:
  std::vector<std::string> forget(const std::string &path);

  bool gpuDefaults;
  std::string libraryFolder;
  std::map<std::string, Document> documents;
  frontend::UnsavedFiles texts;
  /// Of open documents.
  std::map<std::string, View> views;
};

} // namespace phasec::lsp

#endif // PHASEC_LSP_WORKSPACE_H
