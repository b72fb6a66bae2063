// Scoring a model's pictures against photographs.

#include "phasec/Train/Scores.h"

#include "phasec/Scene/Metrics.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <numeric>

using namespace phasec::scene;

namespace phasec::train {

static double mean(const std::vector<double> &values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

Status checkScorable(std::span<const View> views) {
  for (const View &view : views)
    if (!view.mask.pixels.empty() && !std::ranges::count(view.mask.pixels, 1))
      return error(view.path,
                   " is held out, but its mask leaves no pixel to score");
  return {};
}

Result<Scores> scoreViews(Painter &painter, std::span<const View> views,
                          Background background) {
  // The device draws a few views, and then all cores score them.
  std::vector<double> psnrs(views.size()), ssims(views.size());
  for (size_t first = 0; first < views.size(); first += threadCount()) {
    if (painter.session().client().isInterrupted())
      return error("interrupted");
    std::vector<Picture> pictures(
        std::min(threadCount(), views.size() - first));
    for (size_t i = 0; i < pictures.size(); ++i) {
      auto picture = painter.draw(views[first + i].camera, background);
      PHASEC_TRY(picture.status());
      pictures[i] = std::move(*picture);
    }
    PHASEC_TRY(parallelFor(pictures.size(), [&](size_t i) {
      Picture truth = composite(views[first + i].image, colorOf(background));
      const Mask &mask = views[first + i].mask;
      Range range = rangeOf(views[first + i].image);
      psnrs[first + i] = psnr(pictures[i], truth, mask, range);
      ssims[first + i] = ssim(pictures[i], truth, mask, range);
      return Status();
    }));
  }
  return Scores{psnrs, ssims, mean(psnrs), mean(ssims)};
}

} // namespace phasec::train
