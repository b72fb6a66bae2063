// What training leaves on disk: checkpoints, their previews, and the model.

#ifndef PHASEC_TOOL_RECORDER_H
#define PHASEC_TOOL_RECORDER_H

#include "Journal.h"
#include "Progress.h"
#include "Session.h"

namespace phasec::tool {

class Recorder {
public:
  /// The model has been started in the session, after `earlierSteps`. Previews
  /// are from the camera, if there is one.
  Recorder(const Options &options, Session &session, const Model &model,
           int64_t earlierSteps, std::optional<scene::Camera> camera);

  /// Sets aside the memory for saving, and checks the space on the disk.
  Status reserve();
  /// Logs the reading, and writes a checkpoint if one is due. Training outlives
  /// a failure, which is a warning.
  void note(const Reading &reading);
  /// Saves the model at the end of a run.
  Status finish(const Reading &last);
  /// What the output holds if the run fails now, for the message.
  std::string consequence() const;

  const std::string &path() const { return output; }

private:
  Status save(const Reading &reading);
  Status illustrate(int64_t steps);
  Status preview(const std::string &path);

  const Options &options;
  Session &session;
  /// As it was last saved, without its tensors.
  Model model;
  int64_t earlierSteps;
  double earlierSeconds;
  std::optional<scene::Camera> camera;
  std::string output;
  Journal journal;
  /// Seconds between checkpoints, and into this run of the last one.
  double interval, savedAt = 0;
  /// The model's steps when this run last saved it.
  std::optional<int64_t> savedSteps;
  std::vector<char> spareMemory;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_RECORDER_H
