// From source to a plan and its kernels.

#ifndef PHASEC_PIPELINE_COMPILER_H
#define PHASEC_PIPELINE_COMPILER_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Device.h"

namespace phasec::target {
class Progress;
} // namespace phasec::target

namespace phasec::pipeline {

// An error's message is the full text of the diagnostics, ready to print.

enum class Stage : uint8_t { Phase, Tile, Simt, Llvm, Ptx, Spirv };

/// The program at one stage of its way: as text, but for SPIR-V.
llvm::Expected<std::string> emit(const frontend::Request &request,
                                 const TargetInfo &machine, Stage stage);

/// The program as text after each run of a pass, or of "all" of them.
llvm::Expected<std::string> emitAfter(const frontend::Request &request,
                                      const TargetInfo &machine,
                                      const std::string &pass);

struct CompileOptions {
  /// Whether a GPU's code is for cuda-sim.
  bool isSimulated = false;
  /// Whether a GPU's code notes its lines of source, for profilers.
  bool hasLines = true;
  target::Progress *progress = nullptr;
};

inline CompileOptions optionsFor(const runtime::Device &device) {
  return {.isSimulated = device.info().kind == runtime::Device::Kind::CudaSim};
}

struct Compiled {
  runtime::Plan plan;
  /// LLVM bitcode for each of the plan's kernels, not yet optimised, or SPIR-V.
  /// Equal launches have the same entry.
  std::vector<runtime::Binary> bitcode;
};

llvm::Expected<Compiled> compile(const frontend::Request &request,
                                 const TargetInfo &machine,
                                 const CompileOptions &options);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_COMPILER_H
