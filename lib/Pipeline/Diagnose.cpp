// Finds a program's errors and warnings, with as little of the compiler as can
// tell them.

#include "phasec/Pipeline/Diagnose.h"

#include "phasec/Dialect/Phase/CheckSweeps.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Analysis.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Remarks.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Pipeline/WholeProgram.h"
#include "phasec/Syntax/Parse.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;

static constexpr int64_t mostElementsInRegisters = 1024;
/// As many would fill half of an item's stack.
static constexpr int64_t surelyFittingElements = 48 * 1024;

llvm::Expected<OwningOpRef<ModuleOp>>
pipeline::lowerAll(frontend::Request request, MLIRContext &context,
                   int64_t items) {
  auto signatures = frontend::listSignatures(request.sources);
  if (!signatures)
    return signatures.takeError();
  request.entries.clear();
  for (const frontend::Signature &signature : *signatures)
    request.entries.push_back({.name = signature.name, .items = items});
  return frontend::lower(request, context);
}

static llvm::Expected<OwningOpRef<ModuleOp>>
differentiateAll(const frontend::Request &request, MLIRContext &context) {
  auto module = pipeline::lowerAll(request, context);
  if (module)
    if (llvm::Error error = pipeline::runPasses(
            **module, request.sources, [](OpPassManager &passes) {
              passes.addPass(phase::createCheckSweepsPass());
              pipeline::addReferencePasses(passes);
            }))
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

/// A short array that no loop makes or indexes lies in registers.
static bool mayLieOnStack(OpResult array, int64_t elements) {
  return elements > mostElementsInRegisters ||
         isa<phase::MapOp, phase::ScanOp, phase::InsertOp>(array.getOwner()) ||
         llvm::any_of(array.getUsers(), [](Operation *user) {
           auto read = dyn_cast<phase::ExtractOp>(user);
           return read && !matchPattern(read.getIndex(), m_Constant());
         });
}

static bool mayFillStack(ModuleOp module) {
  return llvm::any_of(module.getOps(), [](Operation &kernel) {
    int64_t elements = 0;
    kernel.walk([&](Operation *op) {
      for (OpResult result : op->getResults())
        if (auto type = dyn_cast<RankedTensorType>(result.getType());
            type && mayLieOnStack(result, type.getNumElements()))
          elements += type.getNumElements();
    });
    return elements > surelyFittingElements;
  });
}

/// Only the lowering knows which arrays an item keeps on its stack.
static llvm::Error checkStacks(const frontend::Request &request,
                               const TargetInfo &machine) {
  auto scheduled = pipeline::Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  // Scheduling moves most large arrays out of the items.
  if (!mayFillStack(*scheduled->module))
    return llvm::Error::success();
  return pipeline::runPasses(
      *scheduled->module, request.sources, [&](OpPassManager &passes) {
        pipeline::addLayoutPasses(passes, machine);
        pipeline::addLoweringPasses(passes, machine, /*isSimulated=*/false);
      });
}

/// A train block without an optimizer is for a host that trains it, and has no
/// step of its own.
static frontend::Request withPossibleSteps(frontend::Request request) {
  syntax::Diagnostics ignored;
  syntax::ast::File file = syntax::parseFile(request.sources.main, ignored);
  for (const syntax::ast::Stmt &stmt : file.statements)
    if (const auto *block = std::get_if<syntax::ast::Function>(&stmt.node))
      for (frontend::Entry &entry : request.entries)
        if (entry.name == block->name.text && block->groups.empty())
          entry = {entry.name};
  return request;
}

frontend::Findings pipeline::diagnose(const frontend::Request &given,
                                      const TargetInfo &machine,
                                      bool withRemarks) {
  frontend::Request request = withPossibleSteps(given);
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = differentiateAll(request, *context);
  if (!module)
    return frontend::toFindings(module.takeError());
  if (mayFillStack(**module))
    if (llvm::Error error = checkStacks(request, machine))
      return frontend::toFindings(std::move(error));

  frontend::Observations none;
  frontend::Findings warnings =
      frontend::warnOfUnknownNames(frontend::Index(request.sources, none), {});
  llvm::append_range(warnings, findUntrained(**module, request.sources));
  if (!withRemarks || request.entries.empty())
    return warnings;

  llvm::Expected<std::vector<Remark>> remarks = findRemarks(request, machine);
  if (!remarks)
    return frontend::toFindings(remarks.takeError());
  for (const Remark &each : *remarks) {
    frontend::Finding &finding = warnings.emplace_back(frontend::findingAt(
        request.sources, {each.path, each.line, each.column},
        frontend::Severity::Remark, nameOf(each.kind), each.message));
    finding.notes.push_back({finding.place, each.advice});
    finding.excerpt += finding.place.text() + ": note: " + each.advice + "\n";
  }
  return warnings;
}
