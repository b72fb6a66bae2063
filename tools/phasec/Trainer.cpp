// The training loop.

#include "Trainer.h"

#include "Console.h"
#include "Interrupt.h"

#include "phasec/Scene/Metrics.h"

#include <algorithm>
#include <array>
#include <utility>

using namespace phasec::runtime;

namespace phasec::tool {

/// Enough queued steps to keep a GPU busy, and few enough to stop on time.
constexpr unsigned stepsAhead = 4;
/// A reading waits for the device, so they are rare.
constexpr double secondsBetweenReadings = 0.25;
/// The optimisers skip a step that overflows, so a few may pass.
constexpr int badStepsAllowed = 25;

static Status readDevice(Instance &instance, Reading &reading) {
  Result<float> loss = instance.get<float>("training.loss");
  PHASEC_TRY(loss.status());
  Result<float> squaredError = instance.get<float>("training.error");
  PHASEC_TRY(squaredError.status());
  auto report = instance.get<std::array<int32_t, 3>>("training.report");
  PHASEC_TRY(report.status());
  reading.loss = *loss;
  reading.error = *squaredError;
  reading.items = (*report)[0];
  reading.samples = (*report)[1];
  return {};
}

Result<TrainingSummary> runSteps(Instance &instance, const std::string &program,
                                 const Budget &budget,
                                 const Observers &observers) {
  if (budget.steps == 0)
    return TrainingSummary();
  PHASEC_TRY(instance.synchronize());
  Progress progress;
  Stopwatch stopwatch;
  double paused = 0;
  auto elapsed = [&] { return stopwatch.seconds() - paused; };
  Reading reading;
  double total = budget.steps ? *budget.steps : budget.seconds;
  auto used = [&] {
    return std::min(budget.steps ? reading.steps : elapsed(), total);
  };

  // Each reading stands for the steps since the one before it.
  double items = 0, samples = 0;
  int64_t stepsRead = 0;
  int badSteps = 0;
  Result<int32_t> appliedBefore = instance.get<int32_t>("training.applied");
  PHASEC_TRY(appliedBefore.status());
  bool warned = false;
  for (bool last = false; !last;) {
    float fraction = (budget.earlier + used()) / (budget.earlier + total);
    PHASEC_TRY(instance.set("training.progress", fraction));
    if (observers.prepare)
      PHASEC_TRY(observers.prepare(reading.steps));
    PHASEC_TRY(instance.run(program));
    PHASEC_TRY(instance.device().throttle(stepsAhead));
    ++reading.steps;
    bool stopping = used() == total || interrupted();
    if (!stopping && !badSteps &&
        elapsed() < reading.seconds + secondsBetweenReadings)
      continue;

    PHASEC_TRY(readDevice(instance, reading));
    reading.seconds = elapsed();
    reading.spent = used() / total;
    items += double(reading.items) * (reading.steps - stepsRead);
    samples += double(reading.samples) * (reading.steps - stepsRead);
    stepsRead = reading.steps;

    // After a bad loss every step is read, even past the budget, until it is
    // clear whether the loss recovers.
    badSteps = std::isfinite(reading.loss) ? 0 : badSteps + 1;
    if (badSteps == badStepsAllowed)
      return error(
          "the loss has been ", std::isnan(reading.loss) ? "NaN" : "infinite",
          " for ", badSteps,
          " steps in a row, so nothing was saved; lower the rate, look for a "
          "log, sqrt or division out of range with --check-numerics, or give "
          "a network that overflows f16 --precision bf16");
    last = stopping && !badSteps;
    if (badSteps)
      continue;
    Result<int32_t> applied = instance.get<int32_t>("training.applied");
    PHASEC_TRY(applied.status());
    progress.show(reading, last);
    if (int64_t skipped = reading.steps - (*applied - *appliedBefore);
        skipped > badStepsAllowed + reading.steps / 10 &&
        !std::exchange(warned, true))
      say(last ? "" : "\n", "phasec: warning: ", skipped, " of ", reading.steps,
          " steps were skipped, since their gradients were not finite; "
          "--check-numerics finds where");
    if (observers.record) {
      Stopwatch recording;
      observers.record(reading);
      paused += recording.seconds();
    }
    if (observers.feed && !last)
      PHASEC_TRY(observers.feed(items));
  }
  return TrainingSummary{reading.steps,
                         reading.seconds,
                         reading.loss,
                         reading.error > 0 ? scene::psnr(reading.error) : NAN,
                         items / reading.steps,
                         samples / reading.steps};
}

} // namespace phasec::tool
