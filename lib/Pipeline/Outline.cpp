// What can be had of a program without compiling it: its tensors and
// signatures, and its results in the interpreter.

#include "phasec/Pipeline/Outline.h"

#include "Influence.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Interpreter/Interpreter.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Schedule/ExportPlan.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

static Outline outlineOf(ModuleOp module) {
  Outline found;
  runtime::Plan &plan = found.plan;
  DenseMap<Attribute, uint32_t> indices;
  for (auto tensor : module.getOps<phase::TensorOp>()) {
    indices[FlatSymbolRefAttr::get(tensor)] = plan.buffers.size();
    plan.buffers.push_back(schedule::exportBuffer(tensor));
    if (tensor.getServed())
      found.served.push_back(plan.buffers.back().name);
  }
  for (auto kernel : module.getOps<phase::KernelOp>()) {
    llvm::MapVector<Attribute, runtime::Access> accesses;
    kernel.walk([&](Operation *op) {
      if (auto table = dyn_cast<phase::TableOp>(op))
        accesses.try_emplace(table.getTensorAttr(), runtime::Access::Read);
      else if (auto sink = dyn_cast<phase::SinkOp>(op))
        accesses[sink.getTensorAttr()] = runtime::Access::Write;
    });
    indices[FlatSymbolRefAttr::get(kernel)] = plan.kernels.size();
    runtime::Kernel &described = plan.kernels.emplace_back();
    for (auto [tensor, access] : accesses)
      described.parameters.push_back({indices.at(tensor), access});
  }
  for (auto program : module.getOps<phase::ProgramOp>()) {
    runtime::Program &described = plan.programs.emplace_back();
    described.name = program.getName();
    for (Attribute kernel : program.getKernels())
      described.steps.push_back({.index = indices.at(kernel)});
    for (Attribute input : program.getInputs())
      described.arguments.push_back(indices.at(input));
    for (auto output : program.getOutputs().getAsRange<FlatSymbolRefAttr>()) {
      described.results.push_back(indices.at(output));
      std::vector<uint32_t> &reached = found.influences[indices.at(output)];
      for (phase::TensorOp tensor : findInfluences(
               program, module.lookupSymbol<phase::TensorOp>(output)))
        reached.push_back(indices.at(FlatSymbolRefAttr::get(tensor)));
    }
  }
  return found;
}

llvm::Expected<Outline> pipeline::outline(const frontend::Request &request) {
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = frontend::lower(request, *context);
  if (!module)
    return module.takeError();
  return outlineOf(**module);
}

llvm::Expected<bool>
pipeline::hasUnevenMicroBatches(const frontend::Request &request) {
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, {});
  if (!scheduled)
    return scheduled.takeError();
  return llvm::any_of(schedule::exportPlan(*scheduled->module).programs,
                      [](const runtime::Program &program) {
                        return program.microBatches &&
                               program.microBatches->progress;
                      });
}

llvm::Expected<Values> pipeline::interpret(const frontend::Request &request,
                                           int64_t items, Values arguments,
                                           Values tensors) {
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = frontend::lower(request, *context);
  if (!module)
    return module.takeError();
  if (llvm::Error error =
          runPasses(**module, request.sources, addReferencePasses))
    return error;

  interpreter::Interpreter reference(**module);
  std::map<std::string, interpreter::Tensor *> written;
  for (auto tensor : (*module)->getOps<phase::TensorOp>()) {
    auto elements = reference.tensor(tensor.getSymName());
    if (!elements)
      return elements.takeError();
    std::string name = tensor.getLabel().value_or(tensor.getSymName()).str();
    if (tensor.getRole() == phase::Role::Result) {
      written[name] = &*elements;
    } else if (tensor.getRole() == phase::Role::Argument) {
      *elements = std::move(arguments[name]);
    } else if (auto given = tensors.find(name); given != tensors.end()) {
      if (given->second.size() != elements->size())
        return llvm::createStringError(
            "error: '" + name + "' has " + Twine(elements->size()) +
            " elements, not " + Twine(given->second.size()) + "\n");
      *elements = std::move(given->second);
    }
  }
  if (llvm::Error error = reference.run(request.entries.front().name, items))
    return error;
  Values results;
  for (const auto &[name, elements] : written)
    results[name] = std::move(*elements);
  return results;
}
