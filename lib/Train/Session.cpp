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

static frontend::Request
entryRequest(frontend::Request request, const frontend::Entry &entry,
             const std::map<std::string, std::string> &constants,
             const Team *team) {
  request.entries = {entry};
  for (const auto &[name, value] : constants)
    request.constants[name] = value;
  if (team && entry.kind == frontend::Entry::Kind::Step)
    pipeline::setRanks(request, {team->rank, team->size, team->ownBatches});
  return request;
}

frontend::Request Session::requestFor(const frontend::Request &program) const {
  return entryRequest(program, compiled.entries[0], feedConstants, given.team);
}

static bool isExtern(const Buffer &buffer) {
  return buffer.role == Role::Extern;
}

/// Whether `after` is `before`, or a param or a state with more rows.
static bool extends(const Buffer &after, const Buffer &before) {
  if (after.type != before.type || after.shape.size() != before.shape.size())
    return false;
  return after.shape == before.shape ||
         (isSaved(after) && after.shape[0] > before.shape[0] &&
          llvm::equal(llvm::drop_begin(after.shape),
                      llvm::drop_begin(before.shape)));
}

Status Session::enlarge(const frontend::Request &request,
                        const pipeline::CacheEntry &entry) {
  Result<Instance> larger =
      toResult(pipeline::instantiate(entry, device(), isExtern));
  PHASEC_TRY(larger.status());
  std::vector<std::pair<const Buffer *, const Buffer *>> kept;
  for (const Buffer &buffer : larger->plan().buffers) {
    if (buffer.role > Role::Extern)
      continue;
    const Buffer *old = running->findTensor(buffer.name);
    if (!old || !extends(buffer, *old))
      return error("'", buffer.name,
                   "' would change in another way than by "
                   "gaining rows, which only a param or a state may do");
    if (isExtern(buffer))
      larger->lend(buffer, running->regionOf(*old).address);
    else
      kept.emplace_back(old, &buffer);
  }
  PHASEC_TRY(larger->run(abi::initProgram));
  for (auto [from, to] : kept)
    PHASEC_TRY(device().copy({larger->regionOf(*to).address,
                              *byteSize(dataType(from->type), from->shape)},
                             running->regionOf(*from).address));
  PHASEC_TRY(larger->refresh());
  PHASEC_TRY(larger->synchronize());
  larger->inherit(*running);
  std::swap(*running, *larger);
  compiled = pipeline::withTuning(request, pipeline::defaultCacheDirectory());
  return {};
}

Status Session::start(Model &model, const frontend::Entry &entry,
                      const Feeding &feeding) {
  fitToDevice(model, device());
  feedConstants = feeding.constants;
  frontend::Request request =
      entryRequest(model.program, entry, feedConstants, given.team);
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
