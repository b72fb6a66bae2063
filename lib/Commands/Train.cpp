// phasec train: from source and data to a model file.

#include "Command.h"
#include "Console.h"
#include "Interrupt.h"
#include "Outputs.h"
#include "Progress.h"
#include "Source.h"
#include "View.h"

#include "phasec/Pipeline/Diagnose.h"
#include "phasec/Train/Recorder.h"
#include "phasec/Train/Resume.h"

namespace phasec::tool {

/// The options get a resumed model's seed, and whether it is deterministic,
/// unless they say otherwise.
static Result<Model> startingModel(Options &options) {
  Result<frontend::Request> program = readProgram(options);
  PHASEC_TRY(program.status());
  if (!options.resume)
    return Model{options.output, std::move(*program)};
  Result<Model> model = resumeModel(options.output, std::move(*program),
                                    options.overwrite, consoleClient());
  PHASEC_TRY(model.status());
  if (!options.hasSeed)
    options.seed = model->training.seed;
  options.deterministic |= model->training.deterministic && !options.racy;
  applyNumerics(options, model->program.numerics);
  return model;
}

/// The signal may have come to another rank.
static bool wasInterrupted(const Reading &last) {
  return interrupted() || (last.steps && last.spent < 1);
}

static void report(Trainer &trainer) {
  const Reading &last = trainer.reading();
  Session &session = trainer.session();
  Report metrics;
  for (const auto &[name, value] : last.metrics.own)
    metrics.number(name, value);
  Report()
      .text("device", session.device().info().name)
      .number("steps", last.steps)
      .number("total_steps", last.totalSteps)
      .number("skipped_steps", last.skipped)
      .number("train_seconds", last.seconds)
      .number("compile_seconds", session.compileSeconds())
      .number("load_seconds", trainer.loadSeconds())
      .number("loss", last.metrics.loss)
      .number("train_psnr", last.metrics.psnr)
      .number("held_out_psnr", last.metrics.heldOutPsnr)
      .object("metrics", metrics)
      .number("ms_per_step", 1000 * last.seconds / last.steps)
      .number("samples_per_step", last.meanSamples)
      .number("items_per_step", last.meanItems)
      .number("peak_memory_bytes", session.device().peakBytes())
      .flag("interrupted", wasInterrupted(last))
      .print();
}

static Outcome trainModel(const Options &given) {
  Options options = given;
  if (options.output.empty())
    return misuse("-o is missing");
  if (options.steps && options.seconds)
    return misuse("--steps and --seconds exclude each other");
  if (options.deterministic && options.racy)
    return misuse("--deterministic and --no-deterministic exclude each other");
  if (!options.view &&
      (options.port || !options.host.empty() || !options.path.empty()))
    return misuse("--host, --port and --path need --view");
  if (options.view && options.team)
    return misuse("--view needs a run of one process");
  if (options.deterministic && !options.steps)
    say("phasec: warning: a run that a clock ends cannot be repeated; give "
        "--steps");
  options.overwrite |= options.resume;
  if (!options.team || !options.team->rank)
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

  Progress progress;
  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  context->client.wantsToStop = interrupted;
  context->client.onWarning = [&](const std::string &line) {
    progress.endLine();
    consoleClient().warn(line);
  };
  context->client.onNote = [&](const std::string &line) {
    progress.endLine();
    consoleClient().note(line);
  };
  Trainer trainer(*context, std::move(*model),
                  {options.steps, options.seconds.value_or(Budget().seconds)});
  Data data = dataOf(options);
  std::unique_ptr<viewer::Viewer> watching;
  if (options.view) {
    auto opened = openViewer(options, options.operands[0], /*kernel=*/"");
    PHASEC_TRY(opened.status());
    watching = std::move(*opened);
    data.onLoaded = [&](const scene::Dataset &views) {
      watching->keepPhotos(views);
    };
  }
  PHASEC_TRY(trainer.start(*block, data));
  std::cerr << pipeline::warnOfUntrained(trainer.model().program);
  say("compiled in ", fixed(trainer.session().compileSeconds(), 2), " s");
  Recorder recorder(trainer, {options.output, options.checkpoint,
                              options.resume, options.overwrite});
  PHASEC_TRY(recorder.reserve());
  if (watching)
    PHASEC_TRY(showTraining(*watching, trainer, &recorder));

  deferInterrupt();
  if (watching)
    say("viewer: ", watching->url());
  while (!trainer.isDone()) {
    PHASEC_TRY(growTraining(watching.get(), trainer, &recorder));
    Result<bool> hasReading = trainer.step();
    PHASEC_TRY(hasReading.status());
    if (*hasReading) {
      progress.show(trainer.reading(), trainer.isDone());
      recorder.note();
    }
    if (watching)
      PHASEC_TRY(accompany(*watching, trainer, *hasReading));
    if (watching && watching->isPaused())
      sitOut(*watching, trainer);
  }
  progress.endLine();
  PHASEC_TRY(recorder.finish());
  const Reading &last = trainer.reading();
  say(wasInterrupted(last) ? "interrupted after " : "trained ",
      counted(last.steps, "step"), " in ", fixed(last.seconds, 1), " s",
      last.skipped ? ", and skipped " + std::to_string(last.skipped) : "",
      "; saved ", recorder.path());

  if (options.json)
    report(trainer);
  if (watching) {
    watching->noteEnd(recorder.path());
    std::cout.flush();
    if (watching->isWatched() && !interrupted())
      say("the viewer stays until its page is closed, or until Ctrl-C");
    serveWhile(*watching, context->client,
               [&] { return watching->isWatched(); });
  }

  // This is one more step, so it comes after saving.
  if (options.profile) {
    auto steps = trainer.session().instance().profile(block->name);
    PHASEC_TRY(steps.status());
    sayProfile(*steps);
  }
  return {};
}

Command trainCommand() {
  return {
      "train",
      "train FILE [--data PATH] -o MODEL [--steps N | --seconds S] [options]",
      "Compiles a program, trains it, and saves the model.",
      {"the source file"},
      {"output",      "data",          "format",
       "images",      "masks",         "holdout",
       "steps",       "seconds",       "downscale",
       "background",  "seed",          "resume",
       "checkpoint",  "data-memory",   "items",
       "kernel",      "define",        "schedule",
       "precision",   "deterministic", "no-deterministic",
       "own-batches", "extern",        "check-numerics",
       "device",      "view",          "host",
       "port",        "path",          "profile",
       "eval-every",  "non-finite",    "json"},
      trainModel,
      /*takesMoreOperands=*/false,
      /*checksOutput=*/true};
}

} // namespace phasec::tool
