// Training a model, one step at a time.

#include "phasec/Train/Trainer.h"

#include "Growth.h"
#include "HeldOut.h"
#include "NonFinite.h"
#include "RankStep.h"
#include "Rows.h"
#include "phasec/Abi/Names.h"
#include "phasec/Train/Entries.h"
#include "phasec/Train/Feed.h"

#include <algorithm>
#include <array>

using namespace phasec::runtime;

namespace phasec::train {

/// Enough queued steps to keep a GPU busy, and few enough to stop on time.
constexpr unsigned stepsAhead = 4;
/// A reading waits for the device, so they are rare.
constexpr double secondsBetweenReadings = 0.25;
/// A deterministic run cannot grow at its readings, which follow the clock.
constexpr int stepsBetweenRequests = 16;
/// The optimisers skip a step that overflows, so a few may pass.
constexpr int badStepsAllowed = 25;
/// The points around a mesh whose distances are trained on.
constexpr size_t gpuSamples = 1 << 23, cpuSamples = 1 << 18;

Trainer::Trainer(Context context, Model model, Budget budget)
    : running(std::move(context)), trained(std::move(model)), budget(budget) {}

Trainer::~Trainer() = default;

Status Trainer::startOnViews(const frontend::Signature &block,
                             const Data &data) {
  Result<scene::DataKind> kind = data.kind();
  PHASEC_TRY(kind.status());
  PHASEC_TRY(checkData(block, *kind, data.path));
  Result<scene::Dataset> views = loadViews(
      data, scene::Split::Train, running.client(), extraArguments(block));
  PHASEC_TRY(views.status());
  PHASEC_TRY(screenExtras(*views, data.nonFinite, running.client()));
  noteScene(*views, trained.scene, running.client());
  for (const scene::View &view : views->views)
    taken.push_back(view.camera);
  if (*kind == scene::DataKind::Image) {
    trained.scene.image = hashOfFile(views->views[0].path);
    // A program may size its tensors by the image, so the model keeps that
    // size.
    const scene::Lens &lens = taken[0].lens;
    trained.program.constants.try_emplace(
        "textures.image_size", "[" + std::to_string(lens.width) + ", " +
                                   std::to_string(lens.height) + "]");
  }
  feed = std::make_unique<Feed>(
      std::move(*views),
      data.deviceBytes.value_or(running.device().availableBytes() / 2),
      running.context().itemSeed());
  return feed->start(running, trained, block);
}

Status Trainer::startOnMesh(const frontend::Signature &block,
                            const Data &data) {
  Result<scene::Solid> solid = loadSolid(data, trained, running.client());
  PHASEC_TRY(solid.status());
  size_t count = trained.program.gpuDefaults ? gpuSamples : cpuSamples;
  auto fill = [&](Instance &instance) {
    auto samples = solid->sample(count, running.context().seed);
    return instance.write("mesh_feed.samples",
                          std::as_bytes(std::span(samples)));
  };
  return running.start(
      trained, {block.name, frontend::Entry::Kind::Step, "mesh_feed.draw"},
      {{{"mesh_feed.count", std::to_string(count)}}, fill});
}

Status Trainer::joinTeam() {
  if (!running.context().team)
    return {};
  shared = std::make_unique<RankStep>(running);
  return shared->start();
}

Status Trainer::start(const frontend::Signature &block, const Data &data) {
  using enum Data::Form;
  Stopwatch stopwatch;
  program = block.name;
  fitToDevice(trained, running.device());
  Data::Form form = data.form();
  if (data.items && (form == Views || form == Mesh))
    return error(running.client().spell("items"),
                 " is for named arrays; elsewhere `batch` sets a step's size");
  if (form == Rows)
    rows = std::make_unique<train::Rows>();
  PHASEC_TRY(form == Views  ? startOnViews(block, data)
             : form == Mesh ? startOnMesh(block, data)
             : form == Rows
                 ? rows->start(running, trained, block, data, budget)
                 : running.start(trained, stepEntry(block, std::nullopt)));
  loading = form == None ? 0 : stopwatch.seconds() - running.compileSeconds();
  PHASEC_TRY(joinTeam());
  growth = std::make_unique<Growth>(running, trained);
  trained.tensors.emplace();
  trained.isPartial = trained.isResumed = false;
  heldOut = std::make_unique<HeldOut>(running, trained, data);
  PHASEC_TRY(heldOut->start());

  for (auto [name, count] :
       {std::pair(abi::step, &earlierSteps), {abi::applied, &earlierApplied}}) {
    Result<int32_t> value = running.instance().get<int32_t>(name);
    PHASEC_TRY(value.status());
    *count = *value;
  }
  earlierSeconds = trained.training.seconds;
  earlierProgress = earlierSteps ? trained.training.progress : 0;
  trained.training = {earlierSeconds, earlierSteps ? earlierProgress : 1,
                      running.context().seed,
                      trained.program.numerics.deterministic};
  latest = {.totalSteps = earlierSteps,
            .totalSeconds = earlierSeconds,
            .progress = earlierProgress};
  done = budget.steps == 0;
  return {};
}

double Trainer::elapsed() { return shared ? agreedSeconds : ownElapsed(); }

Result<bool> Trainer::agreeToStop() {
  const Context &context = running.context();
  if (!shared)
    return context.client.isInterrupted();
  std::array<double, 2> values = {context.leads() ? ownElapsed() : 0,
                                  double(context.client.isInterrupted())};
  PHASEC_TRY(context.team->agree(values));
  agreedSeconds = values[0];
  return values[1] != 0;
}

double Trainer::ownElapsed() {
  if (!clock)
    return 0;
  return (pauses ? pausedAt : clock->seconds()) - pausedSeconds;
}

void Trainer::pause() {
  if (!pauses++ && clock)
    pausedAt = clock->seconds();
}

void Trainer::resume() {
  if (!--pauses && clock)
    pausedSeconds += clock->seconds() - pausedAt;
}

double Trainer::spentNow() {
  return std::min(budget.steps ? double(steps) / *budget.steps
                               : elapsed() / budget.seconds,
                  1.0);
}

/// A run that was cut short goes on from where it stood. After one that ended,
/// it is as if both were one run.
double Trainer::progressAt(double spent) const {
  if (earlierProgress < 1)
    return earlierProgress + (1 - earlierProgress) * spent;
  double earlier = budget.steps ? earlierSteps : earlierSeconds;
  double total = budget.steps ? *budget.steps : budget.seconds;
  // Until the earlier steps' time can be estimated, it stays where it is.
  return earlier > 0 ? (earlier + spent * total) / (earlier + total)
                     : earlierProgress;
}

Status Trainer::read() {
  if (latest.steps == steps)
    return {};
  Instance &instance = running.instance();
  Result<Metrics> metrics = readMetrics(instance);
  PHASEC_TRY(metrics.status());
  auto report = instance.get<std::array<int32_t, 3>>(abi::report);
  PHASEC_TRY(report.status());
  Result<int32_t> applied = instance.get<int32_t>(abi::applied);
  PHASEC_TRY(applied.status());

  // Each reading stands for the steps since the one before it.
  auto [items, samples, demand] = *report;
  itemsDrawn += double(items) * (steps - latest.steps);
  samplesKept += double(samples) * (steps - latest.steps);
  double seconds = elapsed(), spent = spentNow();
  if (!earlierSeconds)
    earlierSeconds = seconds / steps * earlierSteps;
  bool isRepeatable = trained.training.deterministic && budget.steps;
  latest = {.steps = steps,
            .seconds = seconds,
            .spent = spent,
            .metrics = std::move(*metrics),
            .items = items,
            .samples = samples,
            .meanItems = itemsDrawn / steps,
            .meanSamples = samplesKept / steps,
            .skipped = steps - (*applied - earlierApplied),
            .totalSteps = earlierSteps + steps,
            .totalSeconds = isRepeatable ? 0 : earlierSeconds + seconds,
            .progress = spent == 1 ? 1 : progressAt(spent)};
  trained.training.seconds = latest.totalSeconds;
  trained.training.progress = latest.progress;
  // Pictures are then those of the model that would be saved.
  return instance.set(abi::progress, float(latest.progress));
}

std::string Trainer::consequence() const {
  if (!hasSaved())
    return "nothing was saved";
  return savedPath + " holds the checkpoint of step " +
         std::to_string(savedSteps);
}

/// After a bad loss every step is read, even past the budget, until it is clear
/// whether the loss recovers.
Status Trainer::judge(bool isStopping) {
  const Client &client = running.client();
  badSteps = std::isfinite(latest.metrics.loss) ? 0 : badSteps + 1;
  if (badSteps == badStepsAllowed)
    return error("the loss has been ",
                 std::isnan(latest.metrics.loss) ? "NaN" : "infinite", " for ",
                 badSteps, " steps in a row, so ", consequence(),
                 "; lower the rate, or look for a log, sqrt or division out of "
                 "range with ",
                 client.spell("check-numerics"));
  if (badSteps)
    return {};
  done = isStopping;
  auto skipping = [&](const std::string &consequence) {
    return error(latest.skipped, " of ", latest.steps,
                 " steps were skipped, since their gradients were not finite",
                 consequence, "; ", client.spell("check-numerics"),
                 " finds where");
  };
  if (done && latest.skipsMost())
    return skipping(", so " + consequence());
  // A deterministic run finds its scale by letting a step overflow at times.
  bool isMany = latest.skipped > badStepsAllowed + latest.steps / 10;
  if ((done && latest.skipped && !trained.training.deterministic) ||
      (isMany && !std::exchange(hasWarned, true)))
    client.warn(skipping("").message());
  return {};
}

Status Trainer::scoreHeldOut() {
  pause();
  Status gathered = shared ? shared->gatherAll() : Status();
  Result<double> psnr =
      gathered.ok() ? heldOut->score(latest.seconds) : gathered;
  resume();
  PHASEC_TRY(psnr.status());
  latest.metrics.heldOutPsnr = *psnr;
  return {};
}

Result<bool> Trainer::step() {
  Instance &instance = running.instance();
  if (!clock) {
    PHASEC_TRY(instance.synchronize());
    clock.emplace();
  }
  PHASEC_TRY(instance.set(abi::progress, float(progressAt(spentNow()))));
  if (feed)
    PHASEC_TRY(trained.training.deterministic
                   ? feed->refreshForStep(instance, earlierSteps + steps)
                   : feed->refresh(instance, itemsDrawn));
  if (rows)
    PHASEC_TRY(rows->refresh(instance, earlierSteps + steps));
  Status status = shared ? shared->run() : instance.run(program);
  if (status.ok())
    status = running.device().throttle(stepsAhead);
  Result<bool> isInterrupted = status.ok() ? agreeToStop() : status;
  if (!isInterrupted.ok() && hasSaved())
    return error(isInterrupted.message(),
                 isInterrupted.message().ends_with('\n') ? "" : "\n",
                 consequence());
  PHASEC_TRY(isInterrupted.status());
  ++steps;

  bool isStopping = spentNow() == 1 || *isInterrupted;
  bool lacksTime = !budget.steps && earlierSteps && !earlierSeconds;
  double interval = std::min(secondsBetweenReadings,
                             lacksTime ? budget.seconds / 4 : INFINITY);
  if (!isStopping && !badSteps && elapsed() < reportedAt + interval)
    return false;
  PHASEC_TRY(read());
  reportedAt = latest.seconds;
  PHASEC_TRY(judge(isStopping));
  if (!badSteps && !*isInterrupted && heldOut->isDue(latest.seconds, done))
    PHASEC_TRY(scoreHeldOut());
  return !badSteps;
}

Result<bool> Trainer::grow(const std::function<void()> &letGo) {
  bool looks = trained.training.deterministic
                   ? (earlierSteps + steps) % stepsBetweenRequests == 0
                   : latest.steps == steps;
  if (!looks || earlierSteps + steps == 0)
    return false;
  PHASEC_TRY(growth->read());
  growth->prepare();
  if (!growth->isDue())
    return false;
  pause();
  growth->awaitProgram();
  letGo();
  resume();
  if (shared)
    PHASEC_TRY(shared->gatherAll());
  Status status = growth->apply();
  // Ranks must keep the same shapes.
  if (!status.ok() && shared)
    return status;
  if (!status.ok())
    running.client().warn(status.message());
  PHASEC_TRY(joinTeam());
  growth->prepare();
  return true;
}

Status Trainer::save(const std::string &path) {
  PHASEC_TRY(read());
  if (shared)
    PHASEC_TRY(shared->gatherAll());
  if (!running.context().leads())
    return {};
  auto divergence = model::findDivergence(running.instance());
  PHASEC_TRY(divergence.status());
  if (*divergence)
    return error("training left ", **divergence, ", so ", consequence(),
                 "; lower the rate, or find its line with ",
                 running.client().spell("check-numerics"));
  PHASEC_TRY(
      model::saveModelFile(path, running.instance(), metadataOf(trained)));
  savedPath = path;
  savedSteps = latest.totalSteps;
  return {};
}

Result<Model> Trainer::snapshot() {
  PHASEC_TRY(read());
  if (shared)
    PHASEC_TRY(shared->gatherAll());
  Result<Arrays> tensors = running.instance().save();
  PHASEC_TRY(tensors.status());
  Model copy = trained;
  copy.tensors = std::move(*tensors);
  return copy;
}

} // namespace phasec::train
