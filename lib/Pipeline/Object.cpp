// From source to an object file and its C header.

#include "phasec/Pipeline/Object.h"

#include "Header.h"
#include "phasec/Model/File.h"
#include "phasec/Pipeline/Compiler.h"
#include "phasec/Target/Errors.h"
#include "phasec/Target/Kernels.h"
#include "phasec/Target/Object.h"
#include "phasec/Target/Progress.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

using namespace phasec::runtime;

namespace phasec::pipeline {
namespace {

/// Calls `visit` with each index of a buffer that the plan holds.
void forEachBufferIndex(Plan &plan,
                        llvm::function_ref<void(uint32_t &)> visit) {
  for (Kernel &kernel : plan.kernels)
    for (Parameter &parameter : kernel.parameters)
      visit(parameter.buffer);
  for (Program &program : plan.programs) {
    llvm::for_each(program.arguments, visit);
    llvm::for_each(program.results, visit);
    if (program.call)
      visit(*program.call);
    if (program.microBatches && program.microBatches->progress)
      visit(*program.microBatches->progress);
    for (Step &step : program.steps)
      if (step.kind == Step::Kind::Clear)
        visit(step.index);
  }
}

/// Keeps the elements that `keep` accepts, and gives each one's new index.
template <typename T, typename Keep>
std::vector<uint32_t> compact(std::vector<T> &list, Keep keep) {
  std::vector<uint32_t> indices;
  std::vector<T> kept;
  for (auto [index, element] : llvm::enumerate(list)) {
    indices.push_back(kept.size());
    if (keep(index))
      kept.push_back(std::move(element));
  }
  list = std::move(kept);
  return indices;
}

void dropInitialisers(Compiled &compiled) {
  Plan &plan = compiled.plan;
  std::erase_if(plan.programs, [](const Program &program) {
    return program.name == frontend::initProgram;
  });
  std::vector<uint32_t *> launches;
  llvm::BitVector used(plan.kernels.size());
  for (Program &program : plan.programs) {
    for (Step &step : program.steps) {
      if (step.kind == Step::Kind::Launch) {
        launches.push_back(&step.index);
        used.set(step.index);
      }
    }
  }
  compact(compiled.bitcode, [&](size_t i) { return used[i]; });
  auto indices = compact(plan.kernels, [&](size_t i) { return used[i]; });
  for (uint32_t *index : launches)
    *index = indices[*index];
}

/// Without training, most of a model is its optimisers' state, which no kernel
/// reads. Every variant keeps the same tensors.
void dropUnusedTensors(Bundle &bundle) {
  llvm::StringSet<> used;
  for (Variant &variant : bundle.variants)
    forEachBufferIndex(variant.plan, [&](uint32_t &index) {
      used.insert(variant.plan.buffers[index].name);
    });
  for (Variant &variant : bundle.variants) {
    std::vector<Buffer> &buffers = variant.plan.buffers;
    auto indices = compact(buffers, [&](size_t i) {
      return !isSaved(buffers[i]) || used.contains(buffers[i].name);
    });
    forEachBufferIndex(variant.plan,
                       [&](uint32_t &index) { index = indices[index]; });
  }
}

/// The model's values for the plan's params and states.
Result<Arrays> takeWeights(const Plan &plan, Arrays &tensors) {
  auto matches = model::matchTensors(plan, model::viewOf(tensors),
                                     model::MayLack::Nothing);
  PHASEC_TRY(matches.status());
  Arrays weights;
  for (auto [buffer, bytes] : *matches)
    weights.insert(tensors.extract(buffer->name));
  return weights;
}

/// Messages keep their file's name and line.
void dropSource(Compiled &compiled) {
  for (Message &message : compiled.plan.messages) {
    message.place = llvm::sys::path::filename(message.place).str();
    message.excerpt.clear();
  }
}

llvm::Expected<Variant> compileVariant(const frontend::Request &request,
                                       TargetInfo machine,
                                       const target::Platform &platform,
                                       bool hasWeights, bool withSource) {
  // Any card that runs the object may drive a display.
  machine.hasWatchdog = machine.isGpu();
  target::Progress progress;
  llvm::Expected<Compiled> compiled = compile(
      request, machine, {.hasLines = withSource, .progress = &progress});
  if (!compiled)
    return compiled.takeError();
  if (hasWeights)
    dropInitialisers(*compiled);
  if (!withSource)
    dropSource(*compiled);
  auto binaries =
      target::compileKernels(compiled->bitcode, machine, platform, &progress);
  if (!binaries)
    return binaries.takeError();
  return Variant{platform.nameOf(machine),
                 static_cast<uint32_t>(machine.computeCapability),
                 static_cast<uint32_t>(machine.cpuLevel),
                 std::move(compiled->plan), std::move(*binaries)};
}

} // namespace

llvm::Expected<std::vector<frontend::Entry>>
listEntries(const frontend::Sources &sources) {
  auto signatures = frontend::listSignatures(sources);
  if (!signatures)
    return signatures.takeError();
  using enum frontend::Entry::Kind;
  std::vector<frontend::Entry> entries;
  for (const frontend::Signature &signature : *signatures)
    entries.push_back({signature.name, signature.trains ? Step : Call});
  return entries;
}

llvm::Expected<ObjectFiles> compileObject(const frontend::Request &request,
                                          llvm::ArrayRef<TargetInfo> machines,
                                          const target::Platform &platform,
                                          llvm::StringRef name,
                                          Safetensors model, bool withSource) {
  bool hasWeights = !model.tensors.empty();
  Bundle bundle;
  for (const TargetInfo &machine : machines)
    if (llvm::Error error =
            compileVariant(request, machine, platform, hasWeights, withSource)
                .moveInto(bundle.variants.emplace_back()))
      return error;

  if (hasWeights) {
    if (llvm::all_of(request.entries, [](const frontend::Entry &entry) {
          return entry.kind == frontend::Entry::Kind::Call;
        }))
      dropUnusedTensors(bundle);
    if (llvm::Error error =
            target::toExpected(
                takeWeights(bundle.variants.front().plan, model.tensors))
                .moveInto(model.tensors))
      return error;
  }
  if (!withSource)
    model.metadata = model::withoutSource(std::move(model.metadata));
  llvm::Expected<std::string> weights = target::toExpected(serialize(model));
  if (!weights)
    return weights.takeError();
  model.tensors.clear();

  std::string prefix = prefixFor(name);
  ObjectFiles files{.header =
                        writeHeader(prefix, bundle, platform.name, hasWeights)};
  if (llvm::Error error =
          target::writeObject(prefix, std::move(bundle), *weights, platform)
              .moveInto(files.object))
    return error;
  return files;
}

} // namespace phasec::pipeline
