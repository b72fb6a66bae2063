// The language server.

#ifndef PHASEC_LSP_SERVER_H
#define PHASEC_LSP_SERVER_H

#include "phasec/Frontend/Findings.h"

#include <functional>

namespace phasec::lsp {

struct Settings {
  std::string version;
  /// What `device.gpu` is.
  bool gpuDefaults = true;
  /// All that the compiler has to say of a program in which the front end has
  /// found no error. It runs in a process of its own, which an edit ends.
  std::function<frontend::Findings(const frontend::Request &)> checkFully;
};

/// Speaks the protocol on standard input and output, until the client leaves.
llvm::Error serve(const Settings &settings);

} // namespace phasec::lsp

#endif // PHASEC_LSP_SERVER_H
