// A model on a device, compiled for one entry point.

#include "Session.h"

#include "Console.h"
#include "Externs.h"
#include "Resume.h"
#include "Source.h"

#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Tuned.h"
#include "phasec/Runtime/ModelFile.h"

#include <algorithm>
#include <cmath>

using namespace phasec::runtime;

namespace phasec::tool {

Status Session::open(const Options &options, Model &model) {
  auto device = toResult(pipeline::openDevice(options.device));
  PHASEC_TRY(device.status());
  opened = std::move(*device);
  given = options;
  const Device::Info &info = opened->info();
  say("device: ", info.name, ", ", info.description);
  // The simulator has a CPU's speed, so it has a CPU's sizes.
  if (!model.tensors)
    model.program.gpuDefaults = info.kind == Device::Kind::Cuda;
  return {};
}

/// A missing state would be zero, and draw a wrong picture without a word.
static Status restore(Instance &instance, const Model &model) {
  for (const Buffer &buffer :
       llvm::make_filter_range(instance.plan().buffers, isSaved)) {
    Result<const Array *> array = findSaved(*model.tensors, buffer);
    bool isParam = buffer.role == Role::Param;
    if (!model.tensors->contains(buffer.name) &&
        (model.isResumed || (model.isPartial && !isParam)))
      continue;
    PHASEC_TRY(array.status());
    if (!*array)
      continue;
    if (isParam && buffer.type == ElementType::F32 &&
        !std::ranges::all_of((*array)->as<float>(),
                             [](float x) { return std::isfinite(x); }))
      return error("the model is damaged: '", buffer.name, "' is not finite");
    PHASEC_TRY(instance.write(buffer.name, (*array)->bytes));
  }
  return {};
}

Status Session::compile(const Model &model, const frontend::Request &request,
                        bool (*isLent)(const Buffer &)) {
  Stopwatch stopwatch;
  std::string cache = pipeline::defaultCacheDirectory();
  compiled = pipeline::withTuning(request, cache);
  Result<Instance> instance =
      toResult(pipeline::jit(compiled, *opened, cache, isLent));
  PHASEC_TRY(instance.status());
  running.emplace(std::move(*instance));
  compiling += stopwatch.seconds();
  PHASEC_TRY(supply("training.seed", given ? given->seed : 0));
  return setBackground(model.scene.background);
}

Status Session::borrow(const Session &owner, const Model &model,
                       const frontend::Entry &kernel) {
  join(owner);
  frontend::Request request = model.program;
  request.entries = {kernel};
  PHASEC_TRY(compile(model, request, isSaved));
  for (const Buffer &buffer : running->plan().buffers) {
    if (!isSaved(buffer))
      continue;
    const Buffer *own = owner.running->findTensor(buffer.name);
    if (!own || own->type != buffer.type || own->shape != buffer.shape)
      return error("the model lacks the tensor '", buffer.name, "'");
    running->lend(buffer, owner.running->regionOf(*own).address);
  }
  if (owner.given)
    PHASEC_TRY(
        supplyExterns(*running, *owner.given, kernel, false, request.edition));
  PHASEC_TRY(supply("training.progress", float(model.training.progress)));
  return running->refresh();
}

Status Session::start(Model &model, const frontend::Entry &entry,
                      const std::map<std::string, std::string> &feedConstants) {
  frontend::Request request = model.program;
  request.entries = {entry};
  for (const auto &[name, value] : feedConstants)
    request.constants[name] = value;
  PHASEC_TRY(compile(model, request));
  auto ofModel = [&](const Status &status) {
    return status.ok() ? status : error(model.path, ": ", status.message());
  };

  bool initialises = !model.tensors;
  if (model.isResumed) {
    Result<bool> gained =
        carryTensors(model, running->plan(), given && given->overwrite);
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

  if (given)
    PHASEC_TRY(
        supplyExterns(*running, *given, entry, initialises, request.edition));
  PHASEC_TRY(supply("training.progress",
                    float(model.tensors ? model.training.progress : 0)));
  if (model.tensors) {
    PHASEC_TRY(ofModel(restore(*running, model)));
    model.tensors->clear();
  }
  return initialises ? running->run(frontend::initProgram) : Status();
}

scene::Color colorOf(Background background) {
  float level = background == Background::White;
  return {level, level, level};
}

Status Session::setBackground(Background background) {
  return supply("training.background", colorOf(background));
}

Result<scene::Dataset> loadData(const Options &options, scene::Split split,
                                std::span<const std::string> extras) {
  auto data = scene::loadDataset(options.data, split, options.downscale,
                                 options.capture, extras);
  PHASEC_TRY(data.status());
  for (const std::string &warning : data->warnings)
    say("phasec: warning: ", warning);
  const scene::Image &image = data->views[0].image;
  bool alike = std::ranges::all_of(data->views, [&](const scene::View &view) {
    return view.image.width == image.width && view.image.height == image.height;
  });
  say("data: ", counted(data->views.size(), "image"), " of ", image.width, "x",
      image.height, alike ? "" : " and other sizes",
      data->format.empty()
          ? ""
          : " (" + data->format + ", " +
                data->views[0].camera.lens.optics.name() + " lens)");
  for (const std::string &note : data->notes)
    say("data: ", note);
  return data;
}

} // namespace phasec::tool
