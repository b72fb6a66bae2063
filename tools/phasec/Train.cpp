// phasec train: from source and data to a model file.

#include "Command.h"
#include "Console.h"
#include "Feed.h"
#include "Interrupt.h"
#include "Recorder.h"
#include "Resume.h"
#include "Rows.h"
#include "Session.h"
#include "Source.h"
#include "Surface.h"
#include "Trainer.h"

#include "phasec/Pipeline/Gradients.h"
#include "phasec/Scene/NamedArrays.h"

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::tool {

constexpr double defaultSeconds = 60;

static Result<Model> startingModel(Options &options) {
  Result<frontend::Request> program = readProgram(options);
  PHASEC_TRY(program.status());
  if (options.resume)
    return resumeModel(std::move(*program), options);
  return Model{options.output, std::move(*program)};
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
  facts.path = data.path;
  noteSplit(data, facts);
  std::vector<Camera> cameras;
  cameras.reserve(data.views.size());
  for (const View &view : data.views)
    cameras.push_back(view.camera);
  facts.orbit = fitOrbit(cameras, facts.transform);
}

namespace {

struct Supply {
  double loadSeconds = 0;
  std::optional<Feed> feed;
  /// The first training view's.
  std::optional<Camera> camera;
};

} // namespace

/// Compiles the step and gives it its data.
static Result<Supply> setUp(const Options &options, Session &session,
                            Model &model, const frontend::Signature &block) {
  Supply supply;
  if (options.data.empty()) {
    PHASEC_TRY(session.open(options, model));
    PHASEC_TRY(session.start(model, stepEntry(block, std::nullopt)));
    return supply;
  }
  if (holdsNamedArrays(options.data)) {
    Result<double> seconds = setUpOnRows(options, session, model, block);
    PHASEC_TRY(seconds.status());
    return Supply{*seconds};
  }
  if (options.items)
    return error(
        "--items is for named arrays; elsewhere `batch` sets a step's size");
  if (isMeshData(options)) {
    Result<double> seconds = setUpOnMesh(options, session, model, block);
    PHASEC_TRY(seconds.status());
    return Supply{*seconds};
  }
  Result<DataKind> kind = dataKind(options.data);
  PHASEC_TRY(kind.status());
  PHASEC_TRY(checkData(block, *kind, options.data));
  PHASEC_TRY(session.open(options, model));

  Stopwatch stopwatch;
  Result<Dataset> data = loadData(options, Split::Train, extraArguments(block));
  PHASEC_TRY(data.status());
  noteScene(*data, model.scene);
  if (*kind == DataKind::Image)
    model.scene.image = hashOfFile(options.data);
  supply.camera = data->views[0].camera;
  Feed &feed = supply.feed.emplace(std::move(*data),
                                   options.dataMemory
                                       ? uint64_t(*options.dataMemory) << 20
                                       : session.device().availableBytes() / 2,
                                   options.seed);
  // A program may size its tensors by the image, so the model keeps that size.
  if (const Lens &lens = supply.camera->lens; *kind == DataKind::Image)
    model.program.constants.try_emplace(
        "textures.image_size", "[" + std::to_string(lens.width) + ", " +
                                   std::to_string(lens.height) + "]");
  PHASEC_TRY(feed.start(session, model, block));
  supply.loadSeconds = stopwatch.seconds() - session.compileSeconds();
  return supply;
}

static Outcome train(const Options &given) {
  Options options = given;
  if (options.output.empty())
    return misuse("-o is missing");
  if (options.steps && options.seconds)
    return misuse("--steps and --seconds exclude each other");
  if (options.deterministic && options.racy)
    return misuse("--deterministic and --no-deterministic exclude each other");
  if (options.deterministic && !options.steps)
    say("phasec: warning: a run that a clock ends cannot be repeated; give "
        "--steps");
  options.overwrite |= options.resume;
  PHASEC_TRY(checkOutput(options, options.output, Product::Model));
  options.overwrite = given.overwrite;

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
  Result<Supply> supply = setUp(options, session, *model, *block);
  PHASEC_TRY(supply.status());
  std::cerr << pipeline::warnOfUntrained(model->program);
  say("compiled in ", fixed(session.compileSeconds(), 2), " s");
  Instance &instance = session.instance();
  Result<int32_t> earlierSteps = instance.get<int32_t>("training.step");
  PHASEC_TRY(earlierSteps.status());

  Recorder recorder(options, session, *model, *earlierSteps, supply->camera);
  PHASEC_TRY(recorder.reserve());
  Observers observers = {
      [&](double items) {
        return supply->feed && !options.deterministic
                   ? supply->feed->refresh(instance, items)
                   : Status();
      },
      [&](const Reading &reading) { recorder.note(reading); }};
  observers.consequence = [&] { return recorder.consequence(); };
  if (supply->feed && options.deterministic)
    observers.prepare = [&](int64_t steps) {
      return supply->feed->refreshForStep(instance, *earlierSteps + steps);
    };
  deferInterrupt();
  Result<TrainingSummary> run = runSteps(
      instance, block->name,
      {options.steps, options.seconds.value_or(defaultSeconds), *earlierSteps,
       model->training.seconds, *earlierSteps ? model->training.progress : 0,
       options.deterministic && options.steps},
      observers);
  PHASEC_TRY(run.status());
  PHASEC_TRY(recorder.finish(run->last));
  const Reading &last = run->last;
  say(interrupted() ? "interrupted after " : "trained ",
      counted(last.steps, "step"), " in ", fixed(last.seconds, 1), " s; saved ",
      recorder.path());

  // This is one more step, so it comes after saving.
  if (options.profile) {
    auto steps = instance.profile(block->name);
    PHASEC_TRY(steps.status());
    sayProfile(*steps);
  }
  if (options.json)
    Report()
        .text("device", session.device().info().name)
        .number("steps", last.steps)
        .number("total_steps", *earlierSteps + last.steps)
        .number("skipped_steps", last.skipped)
        .number("train_seconds", last.seconds)
        .number("compile_seconds", session.compileSeconds())
        .number("load_seconds", supply->loadSeconds)
        .number("loss", last.loss)
        .number("train_psnr", run->psnr)
        .number("ms_per_step", 1000 * last.seconds / last.steps)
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
      {"output",
       "data",
       "format",
       "images",
       "masks",
       "holdout",
       "steps",
       "seconds",
       "downscale",
       "background",
       "seed",
       "resume",
       "checkpoint",
       "data-memory",
       "items",
       "kernel",
       "define",
       "schedule",
       "precision",
       "deterministic",
       "no-deterministic",
       "extern",
       "check-numerics",
       "device",
       "profile",
       "json"},
      train,
      /*takesMoreOperands=*/false,
      /*checksOutput=*/true};
}

} // namespace phasec::tool
