// A model of Python's, as lib/Train takes one.

#ifndef PHASEC_LIB_PYTHON_SUBJECT_H
#define PHASEC_LIB_PYTHON_SUBJECT_H

#include "Listener.h"
#include "Runner.h"
#include "phasec/Train/Session.h"

namespace phasec::python {

/// A splat file has no states.
inline model::MayLack mayLack(const train::Model &stored) {
  return stored.isPartial ? model::MayLack::States : model::MayLack::Nothing;
}

/// Its tensors stay in the runner, and `model` has none of them.
struct Subject {
  /// `externs` names those of the program's own that have values.
  Subject(std::shared_ptr<Runner> runner, runtime::Metadata metadata,
          const std::vector<std::string> &externs, const Listener &listener);

  std::shared_ptr<Runner> runner;
  train::Model model;
  train::Context context;
};

/// Owns what has memory on a runner's device, and so must end in a turn there.
template <typename T>
class OnDevice {
public:
  template <typename... Arguments>
  explicit OnDevice(std::shared_ptr<Runner> runner, Arguments &&...arguments)
      : runner(std::move(runner)),
        object(new T(std::forward<Arguments>(arguments)...)) {}
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() {
    try {
      runner->visit([&](runtime::Instance &instance) {
        delete object;
        instance.device().trim();
      });
    } catch (const Failure &) { // NOLINT(bugprone-empty-catch)
      // Its memory went with the parent process, or with the context.
    }
  }

  T *operator->() const { return object; }
  T &operator*() const { return *object; }

private:
  std::shared_ptr<Runner> runner;
  T *object;
};

} // namespace phasec::python

#endif // PHASEC_LIB_PYTHON_SUBJECT_H
