// A model on a device, compiled for one entry point.

#include "phasec/Train/Session.h"

#include "phasec/Abi/Names.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Ranks.h"
#include "phasec/Pipeline/Tuned.h"
#include "phasec/Train/Clocks.h"
#include "phasec/Train/Resume.h"

using namespace phasec::runtime;

namespace phasec::train {

void fitToDevice(Model &model, const Device &device) {
  // The simulator has a CPU's speed, so it has a CPU's sizes.
  if (!model.tensors)
    model.program.gpuDefaults = device.info().isCard;
}

Status Session::compile(const Model &model, const frontend::Request &request,
                        bool (*isLent)(const Buffer &)) {
  Stopwatch stopwatch;
  std::string cache = pipeline::defaultCacheDirectory();
  compiled = pipeline::withTuning(request, cache);
  Result<Instance> instance =
      toResult(pipeline::jit(compiled, device(), cache, isLent));
  PHASEC_TRY(instance.status());
  running.emplace(std::move(*instance));
  compiling += stopwatch.seconds();
  PHASEC_TRY(supply(*running, abi::seed, given.seed));
  return supply(*running, abi::background, colorOf(model.scene.background));
}

Status Session::borrow(Instance &owner, const Model &model,
                       const frontend::Entry &kernel) {
  frontend::Request request = model.program;
  request.entries = {kernel};
  PHASEC_TRY(compile(model, request, isSaved));
  for (const Buffer &buffer : running->plan().buffers) {
    if (!isSaved(buffer))
      continue;
    const Buffer *own = owner.findTensor(buffer.name);
    if (!own || own->type != buffer.type || own->shape != buffer.shape)
      return error("the model lacks the tensor '", buffer.name, "'");
    running->lend(buffer, owner.regionOf(*own).address);
  }
  if (given.externs)
    PHASEC_TRY(
        supplyExterns(*running, *given.externs, request, false, client()));
  lender = &owner;
  return follow();
}

Status Session::follow() {
  if (!lender)
    return {};
  const Buffer *from = lender->findTensor(abi::progress),
               *to = running->findTensor(abi::progress);
  if (from && to)
    PHASEC_TRY(device().copy({running->regionOf(*to).address, sizeof(float)},
                             lender->regionOf(*from).address));
  return running->refresh();
}

Status Session::start(Model &model, const frontend::Entry &entry,
                      const Feeding &feeding) {
  fitToDevice(model, device());
  frontend::Request request = model.program;
  request.entries = {entry};
  for (const auto &[name, value] : feeding.constants)
    request.constants[name] = value;
  if (given.team && entry.kind == frontend::Entry::Kind::Step)
    pipeline::setRanks(
        request, {given.team->rank, given.team->size, given.team->ownBatches});
  PHASEC_TRY(compile(model, request));
  auto ofModel = [&](const Status &status) {
    return status.ok() ? status : error(model.path, ": ", status.message());
  };

  bool initialises = !model.tensors;
  if (model.isResumed) {
    // Tensors that have only their initial values are no news.
    Client quiet = {.spellSetting = client().spellSetting};
    Result<bool> gained = carryTensors(model, running->plan(), given.mayDrop,
                                       model.isPartial ? quiet : client());
    PHASEC_TRY(ofModel(gained.status()));
    initialises = *gained;
  }
  // A new tensor's initial value may depend on a trained one.
  if (initialises && model.tensors) {
    for (const auto &[name, array] : *model.tensors)
      request.loaded.insert(name);
    running.reset();
    PHASEC_TRY(compile(model, request));
  }

  if (given.externs)
    PHASEC_TRY(supplyExterns(*running, *given.externs, request, initialises,
                             client()));
  PHASEC_TRY(supply(*running, abi::progress,
                    float(model.isPlaced() ? model.training.progress : 0)));
  if (model.tensors) {
    using enum model::MayLack;
    PHASEC_TRY(ofModel(model::restore(*running, model::viewOf(*model.tensors),
                                      model.isResumed   ? Anything
                                      : model.isPartial ? States
                                                        : Nothing)));
    model.tensors->clear();
  }
  if (feeding.fill)
    PHASEC_TRY(feeding.fill(*running));
  return initialises ? running->run(abi::initProgram) : Status();
}

} // namespace phasec::train
