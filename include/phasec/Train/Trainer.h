// Training a model, one step at a time.

#ifndef PHASEC_TRAIN_TRAINER_H
#define PHASEC_TRAIN_TRAINER_H

#include "phasec/Train/Clocks.h"
#include "phasec/Train/Data.h"
#include "phasec/Train/Metrics.h"
#include "phasec/Train/Session.h"

#include <cmath>

namespace phasec::train {

class Feed;
class Growth;
class HeldOut;
class RankStep;
class Rows;

/// How long to train: in steps if they are given, and otherwise in seconds.
struct Budget {
  std::optional<int64_t> steps;
  double seconds = 60;
};

/// How a run stands.
struct Reading {
  /// Steps and seconds of this run, and the part of its budget that they are.
  int64_t steps = 0;
  double seconds = 0, spent = 0;
  Metrics metrics;
  /// Of the last step, and the means of the run.
  int items = 0, samples = 0;
  double meanItems = NAN, meanSamples = NAN;
  /// This run's steps whose gradients were not finite.
  int64_t skipped = 0;
  /// Of the model's life: see `TrainingFacts`.
  int64_t totalSteps = 0;
  double totalSeconds = 0, progress = 0;

  bool skipsMost() const { return 2 * skipped > steps; }
};

/// After `start`, call `step` until it `isDone`. Between steps, a `Painter` can
/// borrow its instance, and it can be saved. The ranks of a team all make the
/// same calls, and get the same readings, but for the first rank's held-out
/// score.
class Trainer {
public:
  Trainer(Context context, Model model, Budget budget);
  Trainer(const Trainer &) = delete;
  ~Trainer();

  /// Loads the data, and compiles a step of the train block. The budget counts
  /// from the first step.
  Status start(const frontend::Signature &block, const Data &data);

  /// Queues a step, and tells whether there is a new `reading`. That waits for
  /// the device, so it is four times a second, and after the last step. It
  /// fails if the loss stays NaN or infinite, or if most steps were skipped.
  /// Now and then it scores held-out views, which is not charged to the budget.
  Result<bool> step();
  /// Whether the budget is spent, or the client wanted to stop.
  bool isDone() const { return done; }
  const Reading &reading() const { return latest; }
  /// Brings the reading, and the model's facts, up to the last step.
  Status read();

  /// For a caller that can follow tensors whose shapes change: gives the
  /// program the rows that it has asked the module `growth` for, if any. Call
  /// it before each step. If any are due, it first calls `letGo`, and gives
  /// true. Waiting for the compiler is not charged to the budget.
  Result<bool> grow(const std::function<void()> &letGo);

  /// The time between these is not charged to the budget. They may be nested.
  void pause();
  void resume();

  /// Writes a model file, unless the model has diverged. Of a team, only the
  /// first rank writes.
  Status save(const std::string &path);
  /// Whether that has succeeded in this run.
  bool hasSaved() const { return !savedPath.empty(); }
  /// The model as it stands, with a copy of its tensors.
  Result<Model> snapshot();

  /// Without its tensors.
  const Model &model() const { return trained; }
  Model &model() { return trained; }
  Session &session() { return running; }
  /// Those of the training views; empty for other data.
  const std::vector<scene::Camera> &cameras() const { return taken; }
  double loadSeconds() const { return loading; }

private:
  Status startOnViews(const frontend::Signature &block, const Data &data);
  Status startOnMesh(const frontend::Signature &block, const Data &data);
  double elapsed();
  double ownElapsed();
  Result<bool> agreeToStop();
  double spentNow();
  double progressAt(double spent) const;
  Status judge(bool isStopping);
  Status scoreHeldOut();
  Status joinTeam();
  /// What a failure means for the output, for its message.
  std::string consequence() const;

  Session running;
  Model trained;
  Budget budget;
  std::string program;
  std::unique_ptr<Feed> feed;
  std::unique_ptr<Rows> rows;
  std::unique_ptr<HeldOut> heldOut;
  std::unique_ptr<Growth> growth;
  /// Set if there is a team.
  std::unique_ptr<RankStep> shared;
  std::vector<scene::Camera> taken;
  double loading = 0;

  /// What the model had before this run. Unknown seconds are estimated.
  int64_t earlierSteps = 0, earlierApplied = 0;
  double earlierSeconds = 0, earlierProgress = 0;

  std::optional<ActiveClock> clock;
  double pausedSeconds = 0, pausedAt = 0;
  int pauses = 0;
  /// The first rank's time after the last step, which all ranks go by.
  double agreedSeconds = 0;

  int64_t steps = 0;
  Reading latest;
  /// When `step` last gave a reading.
  double reportedAt = 0;
  /// Estimated from the readings.
  double itemsDrawn = 0, samplesKept = 0;
  /// The steps in a row whose loss was not finite.
  int badSteps = 0;
  bool done = false, hasWarned = false;

  std::string savedPath;
  int64_t savedSteps = 0;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_TRAINER_H
