// phasec check: diagnostics only.

#include "Command.h"
#include "Source.h"

namespace phasec::tool {

static Outcome check(const Options &options) {
  Result<frontend::Request> request = readProgram(options);
  PHASEC_TRY(request.status());
  request->gpuDefaults = options.target.isGpu();
  PHASEC_TRY(addEntries(*request));
  return toStatus(pipeline::check(*request));
}

Command checkCommand() {
  return {"check",
          "check FILE [options]",
          "Reports a program's errors, and is silent if it has none.",
          {"the source file"},
          {"define", "target"},
          check};
}

} // namespace phasec::tool
