// phasec verify: compiled kernels against the f64 interpreter.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Pipeline/Jit.h"
#include "phasec/Verify/Compare.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>

using phasec::verify::Comparison;

namespace phasec::tool {

/// Several warps, and a part of one.
static constexpr int defaultItems = 131;

/// The entries that the operands name, or else all.
static Status chooseEntries(const Options &options,
                            frontend::Request &request) {
  std::vector<std::string> names(options.operands.begin() + 1,
                                 options.operands.end());
  if (names.empty()) {
    auto signatures = toResult(frontend::listSignatures(request.sources));
    PHASEC_TRY(signatures.status());
    for (const frontend::Signature &signature : *signatures)
      if (signature.trains || !options.updates)
        names.push_back(signature.name);
  }
  if (names.empty())
    return error(request.sources.main.path, " has no ",
                 options.updates ? "" : "kernel or ", "train block");
  for (const std::string &name : names) {
    auto found =
        findEntry(request.sources,
                  options.updates ? Wanted::TrainBlock : Wanted::Either, name);
    PHASEC_TRY(found.status());
    if (!std::ranges::count(request.entries, found->name,
                            &frontend::Entry::name))
      request.entries.push_back(
          {found->name, options.updates ? frontend::Entry::Kind::Updates
                                        : frontend::Entry::Kind::Call});
  }
  return {};
}

static void sayComparison(const Comparison &comparison, bool updates) {
  std::string unrounded;
  if (comparison.unroundedError)
    unrounded = llvm::formatv("; {0:e1} from the unrounded result",
                              *comparison.unroundedError);
  say(llvm::formatv("{0,-5} {1}: {2} '{3}': error {4:e1}, tolerance {5:e0}; "
                    "largest {6:e1}, tolerance {7:e0}{8}{9}",
                    comparison.agrees() ? "ok" : "WRONG", comparison.entry,
                    updates                 ? "change of"
                    : comparison.isGradient ? "gradient of"
                                            : "result",
                    comparison.name, comparison.error, comparison.tolerance,
                    comparison.largestError,
                    verify::largestErrorFactor * comparison.tolerance,
                    unrounded,
                    comparison.isZero ? " (the reference is zero)" : "")
          .str());
}

static Report toReport(const Comparison &comparison) {
  return Report()
      .text("kernel", comparison.entry)
      .text("name", comparison.name)
      .flag("gradient", comparison.isGradient)
      .number("error", comparison.error)
      .number("tolerance", comparison.tolerance)
      .flag("agrees", comparison.agrees())
      .number("largest_error", comparison.largestError)
      .number("largest_tolerance",
              verify::largestErrorFactor * comparison.tolerance)
      .number("unrounded_error",
              comparison.unroundedError.value_or(comparison.error));
}

static Outcome verify(const Options &options) {
  Result<frontend::Request> request = readProgram(options);
  PHASEC_TRY(request.status());
  PHASEC_TRY(chooseEntries(options, *request));
  auto device = toResult(pipeline::openDevice(options.device));
  PHASEC_TRY(device.status());
  const runtime::Device::Info &info = (*device)->info();
  say("device: ", info.name, ", ", info.description);
  request->gpuDefaults = info.isCard;

  int items = options.items.value_or(defaultItems);
  for (frontend::Entry &entry : request->entries)
    entry.items = items;
  auto comparisons =
      toResult(verify::compare(*request, **device, items, options.seed));
  PHASEC_TRY(comparisons.status());
  std::vector<Report> reports;
  int wrong = 0;
  for (const Comparison &comparison : *comparisons) {
    sayComparison(comparison, options.updates);
    reports.push_back(toReport(comparison));
    wrong += !comparison.agrees();
  }
  if (options.json)
    Report()
        .text("device", info.name)
        .number("items", items)
        .flag("agrees", wrong == 0)
        .list("comparisons", reports)
        .print();
  if (wrong)
    return error(info.name, " disagrees with the interpreter in ", wrong,
                 " of ", counted(comparisons->size(), "comparison"));
  return {};
}

Command verifyCommand() {
  return {"verify",
          "verify FILE [KERNEL...] [options]",
          "Compares results and gradients with those of the f64 interpreter.",
          {"the source file"},
          {"device", "items", "seed", "define", "schedule", "precision",
           "deterministic", "updates", "json"},
          verify,
          /*takesMoreOperands=*/true};
}

} // namespace phasec::tool
