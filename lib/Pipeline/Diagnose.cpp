// Finds a program's errors and warnings, with as little of the compiler as can
// tell them.

#include "phasec/Pipeline/Diagnose.h"

#include "WholeProgram.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Analysis.h"
#include "phasec/Pipeline/Gradients.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Scheduled.h"

using namespace mlir;
using namespace phasec;

/// A kernel whose arrays have fewer elements than this, all told, is far from
/// the limit of an item's stack: they would fill half of it.
static constexpr int64_t surelyFittingElements = 48 * 1024;

llvm::Expected<OwningOpRef<ModuleOp>>
pipeline::lowerAll(frontend::Request request, MLIRContext &context) {
  auto signatures = frontend::listSignatures(request.sources);
  if (!signatures)
    return signatures.takeError();
  request.entries.clear();
  for (const frontend::Signature &signature : *signatures)
    request.entries.push_back({signature.name});
  return frontend::lower(request, context);
}

static llvm::Expected<OwningOpRef<ModuleOp>>
differentiateAll(const frontend::Request &request, MLIRContext &context) {
  auto module = pipeline::lowerAll(request, context);
  if (module)
    if (llvm::Error error = pipeline::runPasses(**module, request.sources,
                                                pipeline::addReferencePasses))
      return error;
  return module;
}

static frontend::Findings findUntrained(ModuleOp module,
                                        const frontend::Sources &sources) {
  DenseSet<StringRef> written;
  module.walk([&](phase::SinkOp sink) { written.insert(sink.getTensor()); });
  frontend::Findings warnings;
  for (auto tensor : module.getOps<phase::TensorOp>())
    if (tensor.getRole() == phase::Role::Param && tensor.getGradient() &&
        !written.contains(*tensor.getGradient()))
      warnings.push_back(frontend::findingAt(
          sources, tensor.getLoc(), frontend::Severity::Warning, "",
          ("no loss depends on '" + tensor.getSymName() +
           "', so it will not be trained")
              .str()));
  return warnings;
}

std::string pipeline::warnOfUntrained(const frontend::Request &request) {
  std::unique_ptr<MLIRContext> context = createContext();
  std::string text;
  if (auto module = expectedToOptional(differentiateAll(request, *context)))
    for (const frontend::Finding &each :
         findUntrained(**module, request.sources))
      text += each.text();
  return text;
}

static bool hasLargeArrays(phase::KernelOp kernel) {
  int64_t elements = 0;
  kernel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (auto array = dyn_cast<RankedTensorType>(type))
        elements += array.getNumElements();
  });
  return elements > surelyFittingElements;
}

/// Only the lowering knows which arrays an item keeps on its stack.
static llvm::Error checkStacks(const frontend::Request &request,
                               const TargetInfo &machine) {
  auto scheduled = pipeline::Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  return pipeline::runPasses(
      *scheduled->module, request.sources, [&](OpPassManager &passes) {
        pipeline::addLoweringPasses(passes, machine, /*isSimulated=*/false);
      });
}

frontend::Findings pipeline::diagnose(const frontend::Request &request,
                                      const TargetInfo &machine) {
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = differentiateAll(request, *context);
  if (!module)
    return frontend::toFindings(module.takeError());
  if (llvm::any_of((*module)->getOps<phase::KernelOp>(), hasLargeArrays))
    if (llvm::Error error = checkStacks(request, machine))
      return frontend::toFindings(std::move(error));

  frontend::Observations none;
  frontend::Findings warnings =
      frontend::warnOfUnknownNames(frontend::Index(request.sources, none), {});
  llvm::append_range(warnings, findUntrained(**module, request.sources));
  return warnings;
}
