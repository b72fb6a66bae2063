// Runs a slow check in a child process, so that it can be ended at any time,
// and so that a crash of the compiler does not end the server.

#ifndef PHASEC_LSP_BACKGROUNDCHECK_H
#define PHASEC_LSP_BACKGROUNDCHECK_H

#include "phasec/Frontend/Findings.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <sys/types.h>

namespace phasec::lsp {

class BackgroundCheck {
public:
  /// The process must have no other thread.
  explicit BackgroundCheck(llvm::function_ref<frontend::Findings()> check);
  BackgroundCheck(const BackgroundCheck &) = delete;
  ~BackgroundCheck();

  /// Readable when `proceed` has something to do.
  int descriptor() const { return pipe; }
  /// Takes what the child has written. False once there is no more.
  bool proceed();
  /// Empty if the child has not finished its work.
  std::optional<frontend::Findings> result() const;

private:
  pid_t child = -1;
  int pipe = -1;
  std::string received;
};

} // namespace phasec::lsp

#endif // PHASEC_LSP_BACKGROUNDCHECK_H
