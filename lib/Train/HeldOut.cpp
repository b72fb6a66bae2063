// Scoring a model on a few held-out views while it trains.

#include "HeldOut.h"

#include "phasec/Train/Entries.h"
#include "phasec/Train/Scores.h"

namespace phasec::train {

constexpr double secondsBetweenScores = 30;
/// Unless the user chooses the interval, it grows to keep scoring to this part
/// of the time.
constexpr double mostTimeScoring = 0.1;
constexpr size_t gpuScoredViews = 4, cpuScoredViews = 2;

HeldOut::HeldOut(Session &session, const Model &model, const Data &given)
    : session(session), model(model), data(given) {
  // A run does not keep its training data for this.
  data.views = data.heldOutViews;
  data.rows = nullptr;
  data.onLoaded = nullptr;
  hasEnded = given.form() != Data::Form::Views ||
             model.scene.kind != scene::DataKind::Posed ||
             given.capture.holdOut == 0 || (given.views && !data.views);
}

Status HeldOut::start() {
  if (!data.scoreInterval) {
    hasEnded = hasEnded || !findViewKernel(model).ok();
    return {};
  }
  Status status = hasEnded ? error("the data has none") : load();
  return status.ok() ? status
                     : error(session.client().spell("eval-every"),
                             " scores held-out views, but ", status.message());
}

Status HeldOut::load() {
  Result<frontend::Signature> kernel = findViewKernel(model);
  PHASEC_TRY(kernel.status());
  PHASEC_TRY(checkData(*kernel, scene::DataKind::Posed, data.path));
  size_t most = model.program.gpuDefaults ? gpuScoredViews : cpuScoredViews;
  if (data.views) {
    views = scene::spreadOver(data.views->views, most);
  } else {
    Result<scene::Dataset> loaded =
        scene::loadDataset(data.path, scene::Split::HeldOut, data.downscale,
                           data.capture, /*extras=*/{}, most);
    PHASEC_TRY(loaded.status());
    views = std::move(loaded->views);
  }
  return checkScorable(views);
}

bool HeldOut::isDue(double seconds, bool isLast) const {
  if (hasEnded)
    return false;
  if (isLast)
    return data.scoreInterval || scoredAt > 0;
  return seconds - scoredAt >=
         data.scoreInterval.value_or(
             std::max(secondsBetweenScores, cost / mostTimeScoring));
}

/// The painter is new each time, since the viewer may have changed the program.
Result<double> HeldOut::drawAndScore() {
  if (views.empty())
    PHASEC_TRY(load());
  Result<frontend::Signature> kernel = findViewKernel(model);
  PHASEC_TRY(kernel.status());
  Painter painter(session.context());
  PHASEC_TRY(painter.borrow(session.instance(), model, *kernel));
  Stopwatch stopwatch;
  Result<Scores> scores = scoreViews(painter, views, model.scene.background);
  PHASEC_TRY(scores.status());
  cost = stopwatch.seconds();
  return scores->psnr;
}

Result<double> HeldOut::score(double seconds) {
  const Context &context = session.context();
  scoredAt = seconds;
  Result<double> psnr = context.leads() ? drawAndScore() : double(NAN);
  hasEnded = !psnr.ok();
  if (hasEnded && !context.client.isInterrupted())
    context.client.warn("no more held-out scores: ", psnr.message());
  if (context.team) {
    std::array<double, 2> values = {cost, double(hasEnded)};
    PHASEC_TRY(context.team->agree(values));
    cost = values[0];
    hasEnded = values[1] != 0;
  }
  return psnr.ok() ? *psnr : NAN;
}

} // namespace phasec::train
