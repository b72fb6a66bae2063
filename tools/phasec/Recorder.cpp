// What training leaves on disk: checkpoints, their previews, and the model.

#include "Recorder.h"

#include "Console.h"
#include "Interrupt.h"
#include "Source.h"
#include "Viewer.h"

#include "phasec/Scene/Metrics.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace fs = std::filesystem;

namespace phasec::tool {

constexpr double defaultInterval = 30;

static void warn(const Status &status) {
  if (!status.ok())
    say("phasec: warning: ", status.message());
}

Recorder::Recorder(const Options &options, Session &session, const Model &model,
                   int64_t earlierSteps, std::optional<scene::Camera> camera)
    : options(options), session(session), model(model),
      earlierSteps(earlierSteps), camera(camera),
      folder(options.output + ".run"),
      interval(options.checkpoint.value_or(defaultInterval)) {
  if (options.resume)
    journal = Journal::recall(folder, earlierSteps);
  // A pipe or a device can take only one model.
  std::error_code absent;
  if (fs::is_other(options.output, absent))
    interval = INFINITY;
}

Result<Model> Recorder::snapshot(double seconds) {
  Result<runtime::Arrays> tensors = session.instance().save();
  PHASEC_TRY(tensors.status());
  if (auto name = findNonFinite(session.instance().plan(), *tensors))
    return error("training left NaN or infinity in '", *name,
                 "', so nothing was saved; lower the rate");
  Model now = model;
  // No two runs take the same time.
  now.seconds += options.deterministic && options.steps ? 0 : seconds;
  now.tensors = std::move(*tensors);
  return now;
}

Status Recorder::preview(const std::string &path) {
  auto kernel = findEntry(model.program.sources, Wanted::Kernel, "render");
  if (!camera || !kernel.ok())
    return {};
  scene::Camera small = *camera;
  int longest = model.program.gpuDefaults ? 1024 : 256;
  auto [least, most] = std::minmax(camera->lens.width, camera->lens.height);
  small.lens = small.lens.downscaled(std::min((most - 1) / longest + 1, least));

  Viewer viewer;
  PHASEC_TRY(viewer.borrow(session, model, *kernel));
  auto picture = viewer.draw(small, model.scene.background);
  PHASEC_TRY(picture.status());
  return scene::writePng(path, scene::quantize(*picture));
}

Status Recorder::illustrate(int64_t steps) {
  PHASEC_TRY(prepareOutput(folder + "/log.csv"));
  PHASEC_TRY(journal.write(folder));
  if (interrupted())
    return {};
  std::string number = std::to_string(earlierSteps + steps);
  number.insert(0, 7 - std::min<size_t>(number.size(), 7), '0');
  Status status = preview(folder + "/preview_" + number + ".png");
  if (status.ok())
    return {};
  camera.reset();
  return error("no more previews: ", status.message());
}

void Recorder::note(const Reading &reading) {
  journal.rows.push_back(
      {earlierSteps + reading.steps, model.seconds + reading.seconds,
       reading.loss, reading.error > 0 ? scene::psnr(reading.error) : NAN});
  if (reading.seconds < savedAt + interval || reading.spent == 1 ||
      interrupted())
    return;
  savedAt = reading.seconds;
  Result<Model> now = snapshot(reading.seconds);
  Status status =
      now.ok() ? writeModel(options.output, std::move(*now)) : now.status();
  warn(status.ok() ? illustrate(reading.steps)
                   : error("a checkpoint was skipped: ", status.message()));
}

Status Recorder::finish(int64_t steps, double seconds) {
  Result<Model> now = snapshot(seconds);
  PHASEC_TRY(now.status());
  PHASEC_TRY(writeModel(options.output, std::move(*now)));
  // A log that is there is this run's start, or another run's and out of date.
  std::error_code absent;
  if (std::isfinite(interval) && (savedAt > 0 || options.checkpoint ||
                                  fs::exists(folder + "/log.csv", absent)))
    warn(illustrate(steps));
  return {};
}

} // namespace phasec::tool
