// From source to a plan and its kernels.

#ifndef PHASEC_PIPELINE_COMPILER_H
#define PHASEC_PIPELINE_COMPILER_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Plan.h"
#include "phasec/TargetInfo/TargetInfo.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace phasec::pipeline {

// An error's message is the full text of the diagnostics, ready to print.

/// Checks the request's entries, and their derivatives.
llvm::Error check(const frontend::Request &request);

enum class Stage : uint8_t { Phase, Tile, Simt, Llvm, Ptx };

/// The program as text, at one stage of its way.
llvm::Expected<std::string> emit(const frontend::Request &request,
                                 const TargetInfo &machine, Stage stage);

struct Compiled {
  Compiled();
  Compiled(Compiled &&) noexcept;
  ~Compiled();

  runtime::Plan plan;
  std::unique_ptr<llvm::LLVMContext> context;
  /// One function for each of the plan's kernels, not yet optimised.
  std::unique_ptr<llvm::Module> module;
};

llvm::Expected<Compiled> compile(const frontend::Request &request,
                                 const TargetInfo &machine);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_COMPILER_H
