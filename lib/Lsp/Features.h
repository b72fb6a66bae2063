// The answers to an editor's questions. Each is in a file of its own.

#ifndef PHASEC_LSP_FEATURES_H
#define PHASEC_LSP_FEATURES_H

#include "Workspace.h"

namespace phasec::lsp {

/// A byte of an open document.
struct Cursor {
  std::string path;
  size_t offset = 0;
};

/// A finding in another file is shown where this one leads to it.
json::Array toDiagnostics(const Workspace &workspace, const View &view,
                          const frontend::Findings &findings);

json::Value hover(Workspace &workspace, const Cursor &cursor);
json::Value complete(Workspace &workspace, const Cursor &cursor);

/// The call that is open at a byte.
struct OpenCall {
  const Symbol *callee = nullptr;
  /// Among the callee's parameters; past them if there is no such.
  size_t parameter = 0;
};
OpenCall findOpenCall(const View &view, size_t offset);
json::Value helpWithSignature(Workspace &workspace, const Cursor &cursor);

json::Value findDefinitions(Workspace &workspace, const Cursor &cursor);
json::Value findReferences(Workspace &workspace, const Cursor &cursor,
                           bool withDeclaration);
json::Value outline(Workspace &workspace, const Cursor &cursor);

/// The range of the name, or why it cannot be renamed.
llvm::Expected<json::Value> prepareRename(Workspace &workspace,
                                          const Cursor &cursor);
/// It refuses a name with which any program would mean something else.
llvm::Expected<json::Value> rename(Workspace &workspace, const Cursor &cursor,
                                   StringRef name);

/// The names that refer to a symbol, in each program that has its file.
struct Uses {
  View view;
  std::vector<const Reference *> references;
};
std::vector<Uses> findUses(Workspace &workspace, const View &view,
                           const Symbol &symbol);

/// On one line.
std::string headOf(const Symbol &symbol);

} // namespace phasec::lsp

#endif // PHASEC_LSP_FEATURES_H
