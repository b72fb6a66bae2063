// Compiling another version of a program that is running.

#ifndef PHASEC_LIB_VIEWER_EDIT_H
#define PHASEC_LIB_VIEWER_EDIT_H

#include "phasec/Pipeline/Cache.h"
#include "phasec/Viewer/Viewer.h"

namespace phasec::viewer {

/// What an edit must fit. It is a copy, and so can go to another thread.
struct Basis {
  Subject::Use use = Subject::Use::Draws;
  /// Without entries.
  frontend::Request program;
  /// A trainer's step, and the consts that describe its data.
  std::vector<frontend::Entry> entries;
  std::map<std::string, std::string> feedConstants;
  /// Empty for `render`.
  std::string kernel;
  /// The type and shape of each tensor whose values are worth keeping.
  runtime::Arrays tensors;
};

struct Edit {
  struct Part {
    frontend::Request request;
    pipeline::CacheEntry compiled;
  };

  frontend::Request program;
  /// A program that trains may have none.
  std::optional<frontend::Signature> kernel;
  /// What replaces the subject's instance, and what draws from the tensors of
  /// that if it cannot draw itself.
  std::optional<Part> keeper, borrower;
  /// The trained tensors that it would drop.
  std::vector<std::string> lost;
};

/// These two only read the device's description, so any thread may call them.
Result<Edit> compileEdit(const Basis &basis, frontend::Request program,
                         const runtime::Device &device);
/// Leaves the subject's instance as it is, and compiles only the borrower.
Result<Edit> compileBorrower(const Basis &basis, frontend::Request program,
                             const runtime::Device &device);

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_EDIT_H
