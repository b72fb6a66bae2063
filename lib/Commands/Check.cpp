// phasec check: diagnostics only.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Pipeline/Diagnose.h"
#include "phasec/Verify/Gradients.h"

#include "llvm/Support/ScopedPrinter.h"

namespace phasec::tool {

/// Each param costs several runs of the interpreter.
constexpr int defaultCheckedItems = 8;

static bool hasErrors(const frontend::Findings &findings) {
  return std::ranges::count(findings, frontend::Severity::Error,
                            &frontend::Finding::severity);
}

/// It fills the request as far as it can.
static frontend::Findings diagnose(const Options &options,
                                   frontend::Request &request) {
  const std::string &path = options.operands[0];
  if (path.ends_with(".safetensors"))
    return {{.message = "it is a model, and this command needs Phase source",
             .place = {path}}};
  if (llvm::Error error = frontend::loadSources(path).moveInto(request.sources))
    return frontend::toFindings(std::move(error));
  // `diagnose` gives any error that this finds.
  (void)addEntries(request);
  return pipeline::diagnose(request, options.target, options.remarks);
}

static frontend::Findings checkGradients(const Options &options,
                                         const frontend::Request &request) {
  auto checked = verify::checkGradients(
      request, options.items.value_or(defaultCheckedItems), options.seed);
  if (!checked)
    return frontend::toFindings(checked.takeError());
  say("finite differences agree with ", counted(checked->rules, "use"),
      " of custom rules and ", counted(checked->params, "gradient"));
  return {};
}

static Outcome check(const Options &options) {
  frontend::Request request{.constants = options.constants,
                            .gpuDefaults = options.target.isGpu()};
  frontend::Findings findings = diagnose(options, request), errors;
  if (hasErrors(findings)) {
    errors = findings;
  } else {
    for (const frontend::Finding &finding : findings)
      std::cerr << finding.text();
    if (options.gradients)
      errors = checkGradients(options, request);
    llvm::append_range(findings, errors);
  }
  if (options.json)
    std::cout << llvm::to_string(llvm::json::Value(
                     llvm::json::Object{{"diagnostics", findings}}))
              << "\n";
  return errors.empty() ? Status()
                        : toStatus(frontend::toError(std::move(errors)));
}

Command checkCommand() {
  return {"check",
          "check FILE [options]",
          "Reports a program's errors, and is silent if it has none.",
          {"the source file"},
          {"gradients", "json", "remarks", "items", "seed", "define", "target"},
          check};
}

} // namespace phasec::tool
