// What training leaves on disk: checkpoints, their previews, and the model.

#include "Recorder.h"

#include "Console.h"
#include "Interrupt.h"
#include "Source.h"
#include "Viewer.h"

#include "phasec/Runtime/File.h"
#include "phasec/Runtime/ModelFile.h"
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
      earlierSteps(earlierSteps), earlierSeconds(model.training.seconds),
      camera(camera), output(options.output),
      interval(options.checkpoint.value_or(defaultInterval)) {
  if (options.resume)
    journal = Journal::recall(output + ".run", earlierSteps);
  // A pipe or a device can take only one model.
  std::error_code absent;
  if (fs::is_other(options.output, absent))
    interval = INFINITY;
}

Status Recorder::reserve() {
  // Tensors are saved in small pieces, so this does not grow with the model.
  constexpr size_t savingBytes = 16 << 20;
  spareMemory.reserve(savingBytes);

  uint64_t bytes = 0;
  for (const runtime::Buffer &buffer : session.instance().plan().buffers)
    bytes += isSaved(buffer) ? buffer.bytes : 0;
  std::error_code unknown;
  fs::space_info disk = fs::space(fs::absolute(output).parent_path(), unknown);
  if (std::isfinite(interval) && !unknown && disk.capacity &&
      disk.available < bytes)
    return error("the model takes ", runtime::formatBytes(bytes),
                 ", and the disk of ", output, " has only ",
                 runtime::formatBytes(disk.available), " free");
  return {};
}

Status Recorder::save(const Reading &reading) {
  auto divergence = runtime::findDivergence(session.instance());
  PHASEC_TRY(divergence.status());
  if (*divergence)
    return error("training left ", **divergence, ", so ", consequence(),
                 "; lower the rate, or find its line with --check-numerics");

  // Another run may have taken the name since this one began.
  if (!savedSteps && !options.resume && !options.overwrite &&
      holdsData(output)) {
    fs::path wanted = options.output;
    for (int copy = 2; holdsData(output); ++copy)
      output = fs::path(wanted).replace_filename(wanted.stem().string() + "-" +
                                                 std::to_string(copy) +
                                                 wanted.extension().string());
    say("phasec: warning: ", options.output,
        " has appeared during training, so this model goes to ", output);
  }

  bool hasBegun = earlierSteps + reading.steps > 0;
  model.training = {reading.totalSeconds, hasBegun ? reading.progress : 1,
                    options.seed, options.deterministic};
  PHASEC_TRY(
      runtime::saveModelFile(output, session.instance(), metadataOf(model)));
  savedSteps = earlierSteps + reading.steps;
  return {};
}

std::string Recorder::consequence() const {
  if (!savedSteps)
    return "nothing was saved";
  return output + " holds the checkpoint of step " +
         std::to_string(*savedSteps);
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
  std::string folder = output + ".run";
  PHASEC_TRY(prepareOutput(folder + "/log.csv"));
  runtime::removeAbandonedFiles(folder + "/log.csv");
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
      {earlierSteps + reading.steps, earlierSeconds + reading.seconds,
       reading.loss, reading.error > 0 ? scene::psnr(reading.error) : NAN});
  if (reading.seconds < savedAt + interval || reading.spent == 1 ||
      interrupted() || reading.skipsMost())
    return;
  savedAt = reading.seconds;
  Status status = save(reading);
  warn(status.ok() ? illustrate(reading.steps)
                   : error("a checkpoint was skipped: ", status.message()));
}

Status Recorder::finish(const Reading &last) {
  spareMemory = std::vector<char>();
  PHASEC_TRY(save(last));
  // A log that is there is this run's start, or another run's and out of date.
  std::error_code absent;
  if (std::isfinite(interval) && (savedAt > 0 || options.checkpoint ||
                                  fs::exists(output + ".run/log.csv", absent)))
    warn(illustrate(last.steps));
  return {};
}

} // namespace phasec::tool
