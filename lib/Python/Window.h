// The viewer of a model of Python's.

#ifndef PHASEC_LIB_PYTHON_WINDOW_H
#define PHASEC_LIB_PYTHON_WINDOW_H

#include "Subject.h"
#include "phasec/Viewer/Viewer.h"

#include <thread>

namespace phasec::python {

/// It shows a model from a thread of its own, or a trainer from the thread that
/// takes its steps. Call its methods outside any turn on the device.
class Window {
public:
  explicit Window(viewer::Settings settings);
  Window(const Window &) = delete;
  ~Window();

  viewer::Viewer &viewer() { return *shown; }

  void showModel(Subject given);
  /// The caller then accompanies the trainer, and withdraws before that ends.
  void showTrainer(const std::shared_ptr<Runner> &host, train::Trainer &trainer,
                   train::Recorder *recorder);
  void withdraw();

private:
  void serve(const std::stop_token &stop);
  void measure(runtime::Instance &instance);

  std::unique_ptr<viewer::Viewer> shown;
  /// On whose device the viewer has memory, if on any.
  std::shared_ptr<Runner> runner;
  std::optional<Subject> subject;
  int64_t measuredStep = 0;
  std::unique_ptr<std::jthread> thread;
  pid_t owner = getpid();
};

} // namespace phasec::python

#endif // PHASEC_LIB_PYTHON_WINDOW_H
