// The viewer of a model of Python's.

#include "Window.h"

#include "phasec/Abi/Names.h"

using namespace phasec;
using namespace phasec::python;

/// A reading waits for the device.
constexpr double secondsBetweenMeasurements = 0.25;

Window::Window(viewer::Settings settings)
    : shown(take(viewer::Viewer::create(std::move(settings)))) {}

Window::~Window() {
  try {
    withdraw();
  } catch (const Failure &) {
    // Its threads and its memory went with the parent process, or the context.
    std::ignore = thread.release();
    std::ignore = shown.release();
  }
}

void Window::withdraw() {
  if (getpid() != owner)
    throw Failure("a view cannot be used after a fork");
  thread.reset();
  if (runner)
    runner->visit([&](runtime::Instance &) { shown->withdraw(); });
  runner.reset();
  subject.reset();
}

void Window::showModel(Subject given) {
  withdraw();
  subject = std::move(given);
  runner = subject->runner;
  checkCompiled(runner->visit([&](runtime::Instance &instance) {
    return shown->show({viewer::Subject::Use::Lends, subject->model, instance,
                        /*request=*/{}, /*client=*/{},
                        subject->context.externs});
  }));
  thread = std::make_unique<std::jthread>(
      [this](const std::stop_token &stop) { serve(stop); });
}

void Window::showTrainer(const std::shared_ptr<Runner> &host,
                         train::Trainer &trainer, train::Recorder *recorder) {
  withdraw();
  runner = host;
  checkCompiled(runner->visit([&](runtime::Instance &) {
    return showTraining(*shown, trainer, recorder);
  }));
}

/// Of the steps that the user's own loop takes.
void Window::measure(runtime::Instance &instance) {
  auto step = instance.get<int32_t>(abi::step);
  if (!step.ok() || std::exchange(measuredStep, *step) == *step)
    return;
  if (auto metrics = train::readMetrics(instance); metrics.ok())
    shown->plot({.step = *step, .metrics = metrics->columns()});
}

void Window::serve(const std::stop_token &stop) {
  uint64_t seen = runner->changes, measured = seen;
  train::Stopwatch sinceMeasured;
  while (!stop.stop_requested()) {
    if (uint64_t now = runner->changes; std::exchange(seen, now) != now)
      shown->noteChange();
    bool isDue = shown->poll();
    bool measures = measured != seen && shown->isWatched() &&
                    sinceMeasured.seconds() > secondsBetweenMeasurements;
    if (!isDue && !measures) {
      shown->wait();
      continue;
    }
    auto work = [&](runtime::Instance &instance) {
      // The steps that are still queued are not the viewer's time.
      if (instance.device().isCapturing() || !instance.synchronize().ok())
        return false;
      if (measures) {
        measure(instance);
        measured = seen;
        sinceMeasured = {};
      }
      shown->work();
      return true;
    };
    try {
      if (!runner->visit(work))
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } catch (const Failure &) {
      // The device is gone, which the user's next call reports.
      return;
    }
  }
}

void python::bindWindow(nb::module_ &module) {
  nb::class_<viewer::Settings>(module, "ViewSettings")
      .def(nb::new_([](std::string host, std::optional<int> port,
                       std::string kernel, std::string path, bool overwrites) {
             return viewer::Settings{std::move(host),   port,
                                     std::move(kernel), /*source=*/"",
                                     std::move(path),   overwrites};
           }),
           "host"_a, "port"_a.none(), "kernel"_a, "path"_a, "overwrite"_a);
  nb::class_<Window>(module, "Window")
      .def(nb::init<viewer::Settings>(), "settings"_a, WithoutGil())
      .def_prop_ro("url", [](Window &window) { return window.viewer().url(); })
      .def(
          "load_photos",
          [](Window &window, const train::Data &data) {
            window.viewer().keepPhotos(
                take(loadViews(data, scene::Split::Train, {})));
          },
          "data"_a, WithoutGil())
      .def("show", &Window::showModel, "subject"_a, WithoutGil())
      .def("withdraw", &Window::withdraw, WithoutGil());
}
