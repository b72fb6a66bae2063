// Training a model of Python's. The trainer has tensors of its own, since the
// data decides the step's code.

#include "Window.h"
#include "phasec/Abi/Names.h"
#include "phasec/Pipeline/Diagnose.h"
#include "phasec/Runtime/File.h"
#include "phasec/Train/Entries.h"
#include "phasec/Train/Outputs.h"
#include "phasec/Train/Recorder.h"
#include "phasec/Train/Resume.h"

using namespace phasec;
using namespace phasec::python;
using namespace phasec::train;
using runtime::Instance;

namespace {

struct Settings {
  std::string block, output;
  std::optional<int64_t> steps;
  double seconds = 0;
  std::optional<double> checkpoint;
  std::optional<int> items;
  std::optional<uint32_t> seed;
  std::optional<bool> deterministic, onWhite;
  bool resumes = false, overwrites = false;
  /// Of a model that has taken no step: the tensors that were assigned.
  std::optional<std::vector<std::string>> assigned;
};

Model startingModel(Subject &subject, const Settings &settings) {
  if (settings.resumes)
    return take(resumeModel(settings.output, subject.model.program,
                            settings.overwrites, subject.context.client));
  Model model = subject.model;
  model.isResumed = true;
  model.isPartial = settings.assigned.has_value();
  subject.runner->visit([&](Instance &owner) {
    if (!settings.assigned)
      model.tensors = take(owner.save());
    else
      for (const std::string &name : *settings.assigned)
        (*model.tensors)[name] = take(owner.read(name));
  });
  return model;
}

/// The params and states, and these externs.
void copyTensors(Instance &from, Instance &to, const Externs &externs) {
  for (const runtime::Buffer &buffer : to.plan().buffers) {
    if (!isSaved(buffer) && !externs.given.contains(buffer.name))
      continue;
    const runtime::Buffer *source = from.findTensor(buffer.name);
    // Only a step has the states of its metrics.
    if (!source && abi::isBookkeeping(buffer.name))
      continue;
    if (!source || source->type != buffer.type || source->shape != buffer.shape)
      throw Failure("the shape of '" + buffer.name +
                    "' depends on the training data; give it by a const");
    check(
        to.device().copy(to.regionOf(buffer), from.regionOf(*source).address));
  }
  check(to.refresh());
  check(to.synchronize());
}

class Training {
public:
  Training(Subject subject, Data data, const Settings &settings,
           bool willBeWatched)
      : runner(subject.runner) {
    Context &context = subject.context;
    auto block =
        take(findEntry(subject.model.program.sources, Wanted::TrainBlock,
                       settings.block, context.client));
    if ((data.form() == Data::Form::None) != block.arguments.empty())
      throw nb::value_error(
          error("'", block.name, "' takes ",
                block.arguments.empty()
                    ? "nothing, so leave out the data"
                    : listed(block.arguments) + ", so it needs data")
              .message()
              .c_str());
    if (!settings.output.empty()) {
      check(checkReplaces(settings.output, Product::Model, {&data.path, 1},
                          settings.overwrites || settings.resumes,
                          context.client));
      check(runtime::checkWritable(settings.output));
    }
    Model model = startingModel(subject, settings);
    context.seed = settings.seed.value_or(model.training.seed);
    context.mayDrop = settings.overwrites;
    context.externs->data = data.rows || data.views ? "" : data.path;
    model.program.numerics.deterministic =
        settings.deterministic.value_or(model.training.deterministic);
    if (settings.onWhite)
      model.scene.background =
          *settings.onWhite ? Background::White : Background::Black;
    data.items = settings.items;
    if (willBeWatched) {
      photos = data.views;
      data.onLoaded = [&](const scene::Dataset &views) {
        photos = std::make_shared<scene::Dataset>(views);
      };
    }

    trainer.emplace(runner, context, std::move(model),
                    Budget{settings.steps, settings.seconds});
    checkCompiled(runner->visit(
        [&](Instance &) { return (*trainer)->start(block, data); }));
    if (std::string text =
            pipeline::warnOfUntrained((*trainer)->model().program);
        !text.empty())
      context.client.warn(llvm::StringRef(text).rtrim().str());
    if (settings.output.empty())
      return;
    recorder.emplace(**trainer,
                     Recording{settings.output, settings.checkpoint,
                               settings.resumes, settings.overwrites});
    check(recorder->reserve());
  }

  /// The window must be withdrawn before this ends.
  void watch(Window &window) {
    window.withdraw();
    if (photos)
      window.viewer().keepPhotos(*std::exchange(photos, nullptr));
    window.showTrainer(runner, **trainer, recorder ? &*recorder : nullptr);
    watching = &window.viewer();
  }

  /// Waits a moment if a page has paused the run, and tells whether one had.
  bool sitsOut() {
    if (!watching || !watching->isPaused())
      return false;
    runner->visit([&](Instance &) { sitOut(*watching, **trainer, 0.1); });
    return true;
  }

  /// Steps until the trainer has a reading or is paused, or has taken at most
  /// so many.
  Reading advance(int64_t most) {
    return runner->visit([&](Instance &) {
      for (int64_t i = 0; i < most && !isDone(); ++i) {
        hasFailed = true;
        check(
            growTraining(watching, **trainer, recorder ? &*recorder : nullptr));
        bool hasReading = take((*trainer)->step());
        hasFailed = false;
        if (hasReading && recorder)
          recorder->note();
        if (watching)
          check(accompany(*watching, **trainer, hasReading));
        if (hasReading || (watching && watching->isPaused()))
          break;
      }
      check((*trainer)->read());
      return (*trainer)->reading();
    });
  }

  void finish() {
    runner->visit([&](Instance &) {
      check(recorder ? recorder->finish() : (*trainer)->read());
    });
  }

  void give(Runner &to) {
    to.visit([&](Instance &instance) {
      copyTensors(session().instance(), instance, {});
    });
    ++to.changes;
  }

  void receive(Runner &from) {
    from.visit([&](Instance &instance) {
      copyTensors(instance, session().instance(), *session().context().externs);
    });
  }

  Session &session() { return (*trainer)->session(); }
  bool isDone() const { return (*trainer)->isDone(); }

  std::shared_ptr<Runner> runner;
  std::optional<OnDevice<Trainer>> trainer;
  std::optional<Recorder> recorder;
  bool hasFailed = false;
  std::shared_ptr<const scene::Dataset> photos;
  viewer::Viewer *watching = nullptr;
};

} // namespace

void python::bindTraining(nb::module_ &module) {
  nb::class_<Settings>(module, "Settings")
      .def(nb::init<std::string, std::string, std::optional<int64_t>, double,
                    std::optional<double>, std::optional<int>,
                    std::optional<uint32_t>, std::optional<bool>,
                    std::optional<bool>, bool, bool,
                    std::optional<std::vector<std::string>>>(),
           "block"_a, "output"_a, "steps"_a.none(), "seconds"_a,
           "checkpoint"_a.none(), "items"_a.none(), "seed"_a.none(),
           "deterministic"_a.none(), "on_white"_a.none(), "resume"_a,
           "overwrite"_a, "assigned"_a.none());
  nb::class_<Reading>(module, "Reading")
      .def_ro("steps", &Reading::steps)
      .def_ro("total_steps", &Reading::totalSteps)
      .def_ro("seconds", &Reading::seconds)
      .def_prop_ro("metrics",
                   [](const Reading &now) { return now.metrics.own; })
      .def_prop_ro("columns",
                   [](const Reading &now) { return now.metrics.columns(); })
      .def_ro("items", &Reading::items)
      .def_ro("samples", &Reading::samples)
      .def_ro("skipped", &Reading::skipped)
      .def_ro("progress", &Reading::progress);
  nb::class_<Training>(module, "Training")
      .def(nb::init<Subject, Data, const Settings &, bool>(), "subject"_a,
           "data"_a, "settings"_a, "will_be_watched"_a, WithoutGil())
      .def("watch", &Training::watch, "window"_a, WithoutGil())
      .def("sits_out", &Training::sitsOut, WithoutGil())
      .def("advance", &Training::advance, "most"_a, WithoutGil())
      .def("finish", &Training::finish, WithoutGil())
      .def("give", &Training::give, "to"_a, WithoutGil())
      .def("receive", &Training::receive, "source"_a, WithoutGil())
      .def("pause", [](Training &training) { (*training.trainer)->pause(); })
      .def("resume", [](Training &training) { (*training.trainer)->resume(); })
      .def_ro("has_failed", &Training::hasFailed)
      .def_prop_ro("is_done", &Training::isDone)
      .def_prop_ro("metadata", [](Training &training) {
        return metadataOf((*training.trainer)->model());
      });
}
