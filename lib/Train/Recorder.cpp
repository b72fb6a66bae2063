// What training leaves on disk: checkpoints, their previews, and the model.

#include "phasec/Train/Recorder.h"

#include "phasec/Runtime/File.h"
#include "phasec/Train/Outputs.h"
#include "phasec/Train/Painter.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace fs = std::filesystem;

namespace phasec::train {

constexpr double defaultInterval = 30;

Recorder::Recorder(Trainer &trainer, Recording given)
    : trainer(trainer), recording(std::move(given)), output(recording.path),
      earlierSeconds(trainer.reading().totalSeconds),
      interval(recording.interval.value_or(defaultInterval)) {
  if (recording.resumes)
    journal = Journal::recall(output + ".run", trainer.reading().totalSteps);
  // A pipe or a device can take only one model.
  std::error_code absent;
  if (fs::is_other(output, absent))
    interval = INFINITY;
}

Status Recorder::reserve() {
  if (!leads())
    return {};
  // Tensors are saved in small pieces, so this does not grow with the model.
  constexpr size_t savingBytes = 16 << 20;
  spareMemory.reserve(savingBytes);

  uint64_t bytes = 0;
  for (const runtime::Buffer &buffer :
       trainer.session().instance().plan().buffers)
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

Status Recorder::save() {
  // Another run may have taken the name since this one began.
  if (leads() && !trainer.hasSaved() && !recording.resumes &&
      !recording.overwrites && holdsData(output)) {
    fs::path wanted = recording.path;
    for (int copy = 2; holdsData(output); ++copy)
      output = fs::path(wanted).replace_filename(wanted.stem().string() + "-" +
                                                 std::to_string(copy) +
                                                 wanted.extension().string());
    client().warn(recording.path,
                  " has appeared during training, so this model goes to ",
                  output);
  }
  return trainer.save(output);
}

Status Recorder::preview(const std::string &path) {
  const Model &model = trainer.model();
  auto kernel = findViewKernel(model);
  if (!previews || trainer.cameras().empty() || !kernel.ok())
    return {};
  scene::Camera small = trainer.cameras().front();
  int longest = model.program.gpuDefaults ? 1024 : 256;
  int least = std::min(small.lens.width, small.lens.height),
      most = std::max(small.lens.width, small.lens.height);
  small.lens = small.lens.downscaled(std::min((most - 1) / longest + 1, least));

  Painter painter(trainer.session().context());
  PHASEC_TRY(painter.borrow(trainer.session().instance(), model, *kernel));
  auto picture = painter.draw(small, model.scene.background);
  PHASEC_TRY(picture.status());
  return scene::writePng(path, scene::quantize(*picture));
}

Status Recorder::illustrate() {
  if (!leads())
    return {};
  std::string folder = output + ".run";
  PHASEC_TRY(prepareOutput(folder + "/log.csv"));
  runtime::removeAbandonedFiles(folder + "/log.csv");
  PHASEC_TRY(journal.write(folder));
  if (client().isInterrupted())
    return {};
  std::string number = std::to_string(trainer.reading().totalSteps);
  number.insert(0, 7 - std::min<size_t>(number.size(), 7), '0');
  Status status = preview(folder + "/preview_" + number + ".png");
  if (status.ok())
    return {};
  previews = false;
  return error("no more previews: ", status.message());
}

void Recorder::note() {
  const Reading &reading = trainer.reading();
  journal.rows.push_back({reading.totalSteps, earlierSeconds + reading.seconds,
                          reading.metrics.columns()});
  if (reading.seconds < savedAt + interval || trainer.isDone() ||
      reading.skipsMost())
    return;
  savedAt = reading.seconds;
  trainer.pause();
  Status status = save();
  status = status.ok() ? illustrate()
                       : error("a checkpoint was skipped: ", status.message());
  if (!status.ok())
    client().warn(status.message());
  trainer.resume();
}

Status Recorder::finish() {
  spareMemory = std::vector<char>();
  PHASEC_TRY(save());
  // A log that is there is this run's start, or another run's and out of date.
  std::error_code absent;
  if (std::isfinite(interval) && (savedAt > 0 || recording.interval ||
                                  fs::exists(output + ".run/log.csv", absent)))
    if (Status status = illustrate(); !status.ok())
      client().warn(status.message());
  return {};
}

} // namespace phasec::train
