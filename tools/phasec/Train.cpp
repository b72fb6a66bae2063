// phasec train: from source and data to a model file.

#include "Command.h"
#include "Console.h"
#include "Interrupt.h"
#include "Session.h"
#include "Source.h"
#include "Trainer.h"

#include "phasec/Runtime/File.h"

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::tool {

constexpr double defaultSeconds = 60;

/// A resumed model takes the source as it is now, and keeps its other consts.
static Result<Model> startingModel(const Options &options) {
  Result<frontend::Request> program = readProgram(options);
  PHASEC_TRY(program.status());
  if (!options.resume)
    return Model{options.output, std::move(*program)};
  Result<Model> model = readModel(options.output);
  if (!model.ok())
    return error("cannot resume: ", model.message());
  program->constants.merge(model->program.constants);
  program->gpuDefaults = model->program.gpuDefaults;
  model->program = std::move(*program);
  return model;
}

/// A resumed model keeps its transform, since its tensors depend on it.
static void noteScene(const Dataset &data, SceneFacts &facts) {
  if (facts.kind != DataKind::Posed)
    facts.transform = data.transform;
  facts.kind = data.kind;
  facts.lens.width = data.fullLens.width;
  facts.lens.height = data.fullLens.height;
  if (data.kind != DataKind::Posed)
    return;
  facts.lens = data.fullLens;
  std::vector<Camera> cameras;
  cameras.reserve(data.views.size());
  for (const View &view : data.views)
    cameras.push_back(view.camera);
  facts.orbit = fitOrbit(cameras, facts.transform);
}

static std::map<std::string, std::string> feedSizes(const Dataset &data) {
  std::string prefix = feedModule(data.kind) + ".";
  const Image &image = data.views[0].image;
  std::map<std::string, std::string> sizes = {
      {prefix + "width", std::to_string(image.width)},
      {prefix + "height", std::to_string(image.height)}};
  if (data.kind == DataKind::Posed)
    sizes[prefix + "views"] = std::to_string(data.views.size());
  return sizes;
}

/// Frees the host's images as it goes.
static Status fillFeed(Instance &instance, Dataset &data,
                       const Transform &transform) {
  std::vector<Pixel> pixels;
  pixels.reserve(data.views.size() * data.views[0].image.pixels.size());
  std::vector<PackedCamera> cameras;
  for (View &view : data.views) {
    Image image = std::move(view.image);
    pixels.insert(pixels.end(), image.pixels.begin(), image.pixels.end());
    cameras.push_back(pack(view.camera, transform));
  }
  std::string prefix = feedModule(data.kind) + ".";
  if (data.kind == DataKind::Posed)
    PHASEC_TRY(
        instance.write(prefix + "cameras", std::as_bytes(std::span(cameras))));
  return instance.write(prefix + "pixels", std::as_bytes(std::span(pixels)));
}

/// Compiles the step and gives it its data. Returns the seconds of loading.
static Result<double> setUp(const Options &options, Session &session,
                            Model &model, const frontend::Signature &block) {
  if (options.data.empty()) {
    PHASEC_TRY(session.open(options, model));
    PHASEC_TRY(session.start(model, stepEntry(block, std::nullopt)));
    return 0.0;
  }
  Result<DataKind> kind = dataKind(options.data);
  PHASEC_TRY(kind.status());
  PHASEC_TRY(checkData(block, *kind, options.data));
  PHASEC_TRY(session.open(options, model));

  Stopwatch stopwatch;
  Result<Dataset> data = loadData(options, Split::Train);
  PHASEC_TRY(data.status());
  noteScene(*data, model.scene);
  PHASEC_TRY(session.start(model, stepEntry(block, *kind), feedSizes(*data)));
  PHASEC_TRY(fillFeed(session.instance(), *data, model.scene.transform));
  return stopwatch.seconds() - session.compileSeconds();
}

static Status save(Instance &instance, Model model, const std::string &path) {
  Result<Arrays> tensors = instance.save();
  PHASEC_TRY(tensors.status());
  if (auto name = findNonFinite(instance.plan(), *tensors))
    return error("training left NaN or infinity in '", *name,
                 "', so nothing was saved; lower the rate");
  model.tensors = std::move(*tensors);
  return writeModel(path, std::move(model));
}

static Outcome train(const Options &options) {
  if (options.output.empty())
    return misuse("-o is missing");
  if (options.output.ends_with(".phase"))
    return misuse("-o names a source file, and a model would replace it");
  if (options.steps && options.seconds)
    return misuse("--steps and --seconds exclude each other");
  PHASEC_TRY(checkWritable(options.output));

  Result<Model> model = startingModel(options);
  PHASEC_TRY(model.status());
  model->scene.background =
      options.background.value_or(model->scene.background);
  auto block =
      findEntry(model->program.sources, Wanted::TrainBlock, options.kernel);
  PHASEC_TRY(block.status());
  if (options.data.empty() && !block->arguments.empty())
    return misuse("--data is missing, and '", block->name, "' takes ",
                  listed(block->arguments));
  if (!options.data.empty() && block->arguments.empty())
    return misuse("'", block->name, "' takes nothing, so leave out --data");

  Session session;
  Result<double> loadSeconds = setUp(options, session, *model, *block);
  PHASEC_TRY(loadSeconds.status());
  say("compiled in ", fixed(session.compileSeconds(), 2), " s");
  Instance &instance = session.instance();
  Result<int32_t> earlierSteps = instance.get<int32_t>("training.step");
  PHASEC_TRY(earlierSteps.status());

  deferInterrupt();
  Result<TrainingSummary> run =
      runSteps(instance, block->name,
               {options.steps, options.seconds.value_or(defaultSeconds),
                options.steps ? *earlierSteps : model->seconds});
  PHASEC_TRY(run.status());
  model->seconds += run->seconds;
  PHASEC_TRY(save(instance, std::move(*model), options.output));
  say(interrupted() ? "interrupted after " : "trained ",
      counted(run->steps, "step"), " in ", fixed(run->seconds, 1), " s; saved ",
      options.output);

  // This is one more step, so it comes after saving.
  if (options.profile) {
    auto steps = instance.profile(block->name);
    PHASEC_TRY(steps.status());
    sayProfile(*steps);
  }
  if (options.json)
    Report()
        .text("device", session.device().info().name)
        .number("steps", run->steps)
        .number("total_steps", *earlierSteps + run->steps)
        .number("train_seconds", run->seconds)
        .number("compile_seconds", session.compileSeconds())
        .number("load_seconds", *loadSeconds)
        .number("loss", run->loss)
        .number("train_psnr", run->psnr)
        .number("ms_per_step", 1000 * run->seconds / run->steps)
        .number("samples_per_step", run->samplesPerStep)
        .number("items_per_step", run->itemsPerStep)
        .number("peak_memory_bytes", session.device().peakBytes())
        .flag("interrupted", interrupted())
        .print();
  return {};
}

Command trainCommand() {
  return {
      "train",
      "train FILE [--data PATH] -o MODEL [--steps N | --seconds S] [options]",
      "Compiles a program, trains it, and saves the model.",
      {"the source file"},
      {"output", "data", "steps", "seconds", "downscale", "background", "seed",
       "resume", "kernel", "define", "device", "profile", "json"},
      train};
}

} // namespace phasec::tool
