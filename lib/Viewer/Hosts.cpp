// Running the viewer by itself, and between the steps of a trainer.

#include "phasec/Viewer/Viewer.h"

namespace phasec::viewer {

void serveWhile(Viewer &viewer, const train::Client &client,
                const std::function<bool()> &goesOn) {
  while (goesOn() && !client.isInterrupted())
    viewer.poll() ? viewer.work() : viewer.wait();
}

Status showTraining(Viewer &viewer, train::Trainer &trainer,
                    train::Recorder *recorder) {
  train::Session &session = trainer.session();
  Subject subject = {Subject::Use::Trains, trainer.model(),
                     session.instance(),   session.request(),
                     session.client(),     session.context().externs};
  if (recorder)
    subject.save = [recorder]() -> Result<std::string> {
      PHASEC_TRY(recorder->save());
      return recorder->path();
    };
  return viewer.show(std::move(subject));
}

Status growTraining(Viewer *viewer, train::Trainer &trainer,
                    train::Recorder *recorder) {
  Result<bool> hasLetGo = trainer.grow([&] {
    if (viewer)
      viewer->withdraw();
  });
  if (!hasLetGo.ok() || !viewer || !*hasLetGo)
    return hasLetGo.status();
  trainer.pause();
  Status status = showTraining(*viewer, trainer, recorder);
  trainer.resume();
  return status;
}

Status accompany(Viewer &viewer, train::Trainer &trainer, bool hasReading) {
  viewer.noteChange();
  if (const train::Reading &reading = trainer.reading(); hasReading)
    viewer.plot({reading.totalSteps, reading.seconds, reading.spent,
                 reading.metrics.columns()});
  if (trainer.isDone() || (!viewer.poll() && !viewer.isPaused()))
    return {};
  // The steps that are still queued are training's time.
  PHASEC_TRY(trainer.session().instance().synchronize());
  trainer.pause();
  viewer.work();
  trainer.resume();
  return {};
}

void sitOut(Viewer &viewer, train::Trainer &trainer, double seconds) {
  train::Stopwatch stopwatch;
  trainer.pause();
  serveWhile(viewer, trainer.session().client(), [&] {
    return viewer.isPaused() && stopwatch.seconds() < seconds;
  });
  trainer.resume();
}

} // namespace phasec::viewer
