// What training leaves on disk: checkpoints, their previews, and the model.

#ifndef PHASEC_TRAIN_RECORDER_H
#define PHASEC_TRAIN_RECORDER_H

#include "phasec/Train/Journal.h"
#include "phasec/Train/Trainer.h"

namespace phasec::train {

struct Recording {
  std::string path;
  /// The seconds between checkpoints. Given these, even a short run has a log.
  std::optional<double> interval;
  /// Whether the run continues the model at the path, and its log.
  bool resumes = false;
  /// Whether it may replace a file that appears there while it trains.
  bool overwrites = false;
};

class Recorder {
public:
  /// The trainer has been started.
  Recorder(Trainer &trainer, Recording recording);

  /// Sets aside the memory for saving, and checks the space on the disk.
  Status reserve();
  /// Logs the trainer's new reading, and writes a checkpoint if one is due,
  /// which is not charged to the budget. A failure is a warning.
  void note();
  /// Saves the model now.
  Status save();
  /// The same at the end of a run, with the log.
  Status finish();

  const std::string &path() const { return output; }
  const Journal &history() const { return journal; }

private:
  const Client &client() const { return trainer.session().client(); }
  bool leads() const { return trainer.session().context().leads(); }
  Status illustrate();
  Status preview(const std::string &path);

  Trainer &trainer;
  Recording recording;
  std::string output;
  double earlierSeconds;
  Journal journal;
  /// Seconds between checkpoints, and into this run of the last one.
  double interval, savedAt = 0;
  bool previews = true;
  std::vector<char> spareMemory;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_RECORDER_H
