// A model on a device, compiled for one entry point.

#ifndef PHASEC_TOOL_SESSION_H
#define PHASEC_TOOL_SESSION_H

#include "Model.h"
#include "Outputs.h"

#include "phasec/Runtime/Instance.h"

namespace phasec::tool {

class Session {
public:
  /// Opens the device and prints its name. Source gets that device's defaults.
  Status open(const Options &options, Model &model);
  /// Instead of `open`: works on the device of another session. The caller then
  /// fills the externs.
  void join(const Session &other) { opened = other.opened; }
  /// Compiles, and gives the tensors the model's values or their initial ones.
  /// The model keeps no copy. Externs come from the options' files.
  Status start(Model &model, const frontend::Entry &entry,
               const std::map<std::string, std::string> &feedConstants = {});
  /// Instead of `open` and `start`: compiles a kernel that reads the params and
  /// states of a running session where they are. It must end before that one.
  Status borrow(const Session &owner, const Model &model,
                const frontend::Entry &kernel);

  runtime::Device &device() { return *opened; }
  runtime::Instance &instance() { return *running; }
  /// What the instance was compiled from.
  const frontend::Request &request() const { return compiled; }
  double compileSeconds() const { return compiling; }

  /// Sets a tensor, unless the program has no use for it and lacks it.
  template <typename T>
  Status supply(std::string_view name, const T &value) {
    if (!running->findTensor(name))
      return {};
    return running->write(name, std::as_bytes(std::span(&value, 1)));
  }
  Status setBackground(Background background);

private:
  Status compile(const Model &model, const frontend::Request &request,
                 bool (*isLent)(const runtime::Buffer &) = nullptr);

  std::shared_ptr<runtime::Device> opened;
  std::optional<runtime::Instance> running;
  frontend::Request compiled;
  /// Those that it was opened with.
  std::optional<Options> given;
  double compiling = 0;
};

scene::Color colorOf(Background background);

/// Loads `--data`, and prints its size and warnings.
Result<scene::Dataset> loadData(const Options &options, scene::Split split,
                                std::span<const std::string> extras = {});

} // namespace phasec::tool

#endif // PHASEC_TOOL_SESSION_H
