// A model on a device, compiled for one entry point.

#include "Session.h"

#include "Console.h"
#include "Source.h"

#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Tuned.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

using namespace phasec::runtime;

namespace phasec::tool {

Status Session::open(const Options &options, Model &model) {
  auto device = toResult(pipeline::openDevice(options.device));
  PHASEC_TRY(device.status());
  opened = std::move(*device);
  seed = options.seed;
  const Device::Info &info = opened->info();
  say("device: ", info.name, ", ", info.description);
  // The simulator has a CPU's speed, so it has a CPU's sizes.
  if (!model.tensors)
    model.program.gpuDefaults = info.kind == Device::Kind::Cuda;
  return {};
}

std::optional<std::string> findNonFinite(const Plan &plan,
                                         const Arrays &tensors) {
  for (const Buffer &buffer : plan.buffers)
    if (buffer.role == Role::Param && buffer.type == ElementType::F32 &&
        !std::ranges::all_of(tensors.at(buffer.name).as<float>(),
                             [](float x) { return std::isfinite(x); }))
      return buffer.name;
  return std::nullopt;
}

/// A missing state would be zero, and draw a wrong picture without a word.
static Status restore(Instance &instance, const Model &model) {
  const Arrays &tensors = *model.tensors;
  for (const Buffer &buffer : instance.plan().buffers)
    if ((buffer.role == Role::Param ||
         (buffer.role == Role::State && !model.isPartial)) &&
        !tensors.contains(buffer.name))
      return error("the model lacks the tensor '", buffer.name, "'");
  PHASEC_TRY(instance.load(tensors));
  if (auto name = findNonFinite(instance.plan(), tensors))
    return error("the model is damaged: '", *name, "' is not finite");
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
  compiling = stopwatch.seconds();
  PHASEC_TRY(supply("training.seed", seed));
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
  PHASEC_TRY(supply("training.progress", 1.f));
  return running->refresh();
}

Status Session::start(Model &model, const frontend::Entry &entry,
                      const std::map<std::string, std::string> &feedConstants) {
  frontend::Request request = model.program;
  request.entries = {entry};
  for (const auto &[name, value] : feedConstants)
    request.constants[name] = value;
  PHASEC_TRY(compile(model, request));
  PHASEC_TRY(supply("training.progress", model.tensors ? 1.f : 0.f));
  if (!model.tensors)
    return running->run(frontend::initProgram);
  Status status = restore(*running, model);
  model.tensors->clear();
  return status.ok() ? status : error(model.path, ": ", status.message());
}

scene::Color colorOf(Background background) {
  float level = background == Background::White;
  return {level, level, level};
}

Status Session::setBackground(Background background) {
  return supply("training.background", colorOf(background));
}

Result<scene::Dataset> loadData(const Options &options, scene::Split split) {
  auto data = scene::loadDataset(options.data, split, options.downscale,
                                 options.format);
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
  return data;
}

Status prepareOutput(const std::string &path) {
  std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code problem;
  if (!folder.empty())
    std::filesystem::create_directories(folder, problem);
  if (problem)
    return error("cannot make the folder ", folder.string(), ": ",
                 problem.message());
  return checkWritable(path);
}

} // namespace phasec::tool
