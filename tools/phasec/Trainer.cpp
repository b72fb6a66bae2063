// The training loop.

#include "Trainer.h"

#include "ActiveClock.h"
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

/// Where `progress` stands once a part of the budget is spent. A run that was
/// cut short goes on from where it stood. After one that ended, it is as if
/// both were one run, of which `earlier` came before this one's `total`.
static double progressAt(const Budget &budget, double spent, double earlier,
                         double total) {
  double start = budget.earlierProgress;
  if (start < 1)
    return start + (1 - start) * spent;
  // Until the earlier steps' time can be estimated, it stays where it is.
  return earlier > 0 ? (earlier + spent * total) / (earlier + total) : start;
}

Result<TrainingSummary> runSteps(Instance &instance, const std::string &program,
                                 const Budget &budget,
                                 const Observers &observers) {
  Reading reading = {.loss = NAN,
                     .totalSeconds = budget.earlierSeconds,
                     .progress = budget.earlierProgress};
  if (budget.steps == 0)
    return TrainingSummary{reading};
  PHASEC_TRY(instance.synchronize());
  Progress progress;
  ActiveClock clock;
  double paused = 0;
  auto elapsed = [&] { return clock.seconds() - paused; };
  double total = budget.steps ? *budget.steps : budget.seconds;
  auto used = [&] {
    return std::min(budget.steps ? reading.steps : elapsed(), total);
  };
  double earlierSeconds = budget.earlierSeconds;
  auto progressNow = [&] {
    return progressAt(budget, used() / total,
                      budget.steps ? budget.earlierSteps : earlierSeconds,
                      total);
  };

  // Each reading stands for the steps since the one before it.
  double items = 0, samples = 0;
  int64_t stepsRead = 0;
  int badSteps = 0;
  Result<int32_t> appliedBefore = instance.get<int32_t>("training.applied");
  PHASEC_TRY(appliedBefore.status());
  bool warned = false;
  for (bool last = false; !last;) {
    PHASEC_TRY(instance.set("training.progress", float(progressNow())));
    if (observers.prepare)
      PHASEC_TRY(observers.prepare(reading.steps));
    PHASEC_TRY(instance.run(program));
    PHASEC_TRY(instance.device().throttle(stepsAhead));
    ++reading.steps;
    bool stopping = used() == total || interrupted();
    bool lacksTime = !budget.steps && budget.earlierSteps && !earlierSeconds;
    if (!stopping && !badSteps &&
        elapsed() <
            reading.seconds + std::min(secondsBetweenReadings,
                                       lacksTime ? total / 4 : INFINITY))
      continue;

    PHASEC_TRY(readDevice(instance, reading));
    reading.seconds = elapsed();
    reading.spent = used() / total;
    if (!earlierSeconds)
      earlierSeconds = reading.seconds / reading.steps * budget.earlierSteps;
    reading.progress = reading.spent == 1 ? 1 : progressNow();
    reading.totalSeconds =
        budget.isRepeatable ? 0 : earlierSeconds + reading.seconds;
    items += double(reading.items) * (reading.steps - stepsRead);
    samples += double(reading.samples) * (reading.steps - stepsRead);
    stepsRead = reading.steps;

    // After a bad loss every step is read, even past the budget, until it is
    // clear whether the loss recovers.
    badSteps = std::isfinite(reading.loss) ? 0 : badSteps + 1;
    if (badSteps == badStepsAllowed)
      return error(
          "the loss has been ", std::isnan(reading.loss) ? "NaN" : "infinite",
          " for ", badSteps, " steps in a row, so ", observers.consequence(),
          "; lower the rate, or look for a log, sqrt or division out of range "
          "with --check-numerics");
    last = stopping && !badSteps;
    if (badSteps)
      continue;
    Result<int32_t> applied = instance.get<int32_t>("training.applied");
    PHASEC_TRY(applied.status());
    reading.skipped = reading.steps - (*applied - *appliedBefore);
    progress.show(reading, last);
    auto skipping = [&](const std::string &consequence) {
      return error(reading.skipped, " of ", reading.steps,
                   " steps were skipped, since their gradients were not finite",
                   consequence, "; --check-numerics finds where");
    };
    if (last && reading.skipsMost())
      return skipping(", so " + observers.consequence());
    if (reading.skipped > badStepsAllowed + reading.steps / 10 &&
        !std::exchange(warned, true))
      say(last ? "" : "\n", "phasec: warning: ", skipping("").message());
    if (observers.record) {
      double before = clock.seconds();
      observers.record(reading);
      paused += clock.seconds() - before;
    }
    if (observers.feed && !last)
      PHASEC_TRY(observers.feed(items));
  }
  return TrainingSummary{reading,
                         reading.error > 0 ? scene::psnr(reading.error) : NAN,
                         items / reading.steps, samples / reading.steps};
}

} // namespace phasec::tool
