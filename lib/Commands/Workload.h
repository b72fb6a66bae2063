// Typical work for an entry point, made up without any data.

#ifndef PHASEC_TOOL_WORKLOAD_H
#define PHASEC_TOOL_WORKLOAD_H

#include "Options.h"

#include "phasec/Train/Painter.h"
#include "phasec/Tuning/Tuner.h"

namespace phasec::tool {

/// A train block learns a few balls, and `render` draws a picture. Any other
/// arguments, and all under `--batch`, are random.
class Workload {
public:
  /// The context leaves externs to its caller.
  explicit Workload(const Context &context) : session(context) {}

  Status start(const Options &options, Model model,
               const frontend::Signature &signature);
  /// Runs a kernel once, or trains for a while.
  Status warmUp(const Options &options);

  tuning::Subject subject();

private:
  Status startStep(const Options &options, Model &model,
                   const frontend::Signature &block);

  Session session;
  std::optional<runtime::Call> call;
  /// In place of those two.
  std::optional<Painter> painter;
  scene::Camera camera;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_WORKLOAD_H
