// A model on a device, compiled for one entry point.

#ifndef PHASEC_TOOL_SESSION_H
#define PHASEC_TOOL_SESSION_H

#include "Model.h"

#include "phasec/Runtime/Instance.h"

namespace phasec::tool {

class Session {
public:
  /// Opens the device and prints its name. Source gets that device's defaults.
  Status open(const Options &options, Model &model);
  /// Instead of `open`: works on the device of another session.
  void join(const Session &other) { opened = other.opened; }
  /// Compiles, and gives the tensors the model's values or their initial ones.
  /// The model keeps no copy.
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
  uint32_t seed = 0;
  double compiling = 0;
};

scene::Color colorOf(Background background);

/// The name of a param that holds NaN or infinity, if one does.
std::optional<std::string> findNonFinite(const runtime::Plan &plan,
                                         const runtime::Arrays &tensors);

/// Loads `--data`, and prints its size and warnings.
Result<scene::Dataset> loadData(const Options &options, scene::Split split);

/// Makes the folder of an output file, and checks that the file can be written.
Status prepareOutput(const std::string &path);

} // namespace phasec::tool

#endif // PHASEC_TOOL_SESSION_H
