// phasec check: diagnostics only.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Pipeline/Gradients.h"

namespace phasec::tool {

/// Each param costs several runs of the interpreter.
constexpr int defaultCheckedItems = 8;

static Outcome check(const Options &options) {
  Result<frontend::Request> request = readProgram(options);
  PHASEC_TRY(request.status());
  request->gpuDefaults = options.target.isGpu();
  PHASEC_TRY(addEntries(*request));
  PHASEC_TRY(toStatus(pipeline::check(*request)));
  std::cerr << pipeline::warnOfUntrained(*request);
  if (!options.gradients)
    return {};
  auto checked = toResult(pipeline::checkGradients(
      *request, options.items.value_or(defaultCheckedItems), options.seed));
  PHASEC_TRY(checked.status());
  say("finite differences agree with ", counted(checked->rules, "use"),
      " of custom rules and ", counted(checked->params, "gradient"));
  return {};
}

Command checkCommand() {
  return {"check",
          "check FILE [options]",
          "Reports a program's errors, and is silent if it has none.",
          {"the source file"},
          {"gradients", "items", "seed", "define", "target"},
          check};
}

} // namespace phasec::tool
