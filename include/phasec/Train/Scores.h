// Scoring a model's pictures against photographs.

#ifndef PHASEC_TRAIN_SCORES_H
#define PHASEC_TRAIN_SCORES_H

#include "phasec/Train/Painter.h"

namespace phasec::train {

struct Scores {
  /// One for each view.
  std::vector<double> psnrs, ssims;
  /// Their means.
  double psnr = 0, ssim = 0;
};

/// Refuses views that cannot be scored, before any slow work.
Status checkScorable(std::span<const scene::View> views);

Result<Scores> scoreViews(Painter &painter, std::span<const scene::View> views,
                          Background background);

} // namespace phasec::train

#endif // PHASEC_TRAIN_SCORES_H
