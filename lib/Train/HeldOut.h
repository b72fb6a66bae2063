// Scoring a model on a few held-out views while it trains.

#ifndef PHASEC_LIB_TRAIN_HELDOUT_H
#define PHASEC_LIB_TRAIN_HELDOUT_H

#include "phasec/Train/Trainer.h"

namespace phasec::train {

class HeldOut {
public:
  /// The data is what is trained on.
  HeldOut(Session &session, const Model &model, const Data &data);

  /// Fails if scores were asked for, and there can be none.
  Status start();
  /// All ranks get the same answer.
  bool isDue(double seconds, bool isLast) const;
  /// The mean PSNR, on the first rank. It is NaN on the others, and after a
  /// failure, which is reported and ends the scoring.
  Result<double> score(double seconds);

private:
  Status load();
  Result<double> drawAndScore();

  Session &session;
  const Model &model;
  Data data;
  /// Read when they are first needed, since most short runs take no score.
  std::vector<scene::View> views;
  /// When the last score was taken, in the run's seconds, and how long it took.
  double scoredAt = 0, cost = 0;
  bool hasEnded = false;
};

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_HELDOUT_H
