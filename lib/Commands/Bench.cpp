// phasec bench: the time of a kernel and of a training step, on random items.

#include "Command.h"
#include "LaunchTable.h"
#include "RandomInputs.h"
#include "Source.h"

#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Tuned.h"

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::tool {
namespace {

/// Runs take these sets of inputs in turn, so that none is still in a cache.
constexpr int inputSets = 8;
constexpr int defaultBatch = 1 << 18;
constexpr double defaultBenchSeconds = 0.5;
constexpr size_t leastSamples = 5, mostSamples = 200;
/// A shorter run is timed in a group, which hides the host's latency.
constexpr double shortMilliseconds = 5;
/// Enough for the loss scale to fall from its highest value to its lowest.
constexpr int overflowsAllowed = 30;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

struct Measurement {
  double microseconds = 0, compileSeconds = 0;
  std::vector<Launch> launches;
};

/// One entry point on a device, with its inputs.
class Subject {
public:
  Subject(Instance &instance, const frontend::Entry &entry, int64_t items)
      : instance(instance), program(*instance.findProgram(entry.name)),
        items(items) {}

  Status prepare(uint32_t seed) {
    RandomInputs inputs(seed);
    PHASEC_TRY(inputs.fillExterns(instance));
    while (program.call && calls.size() < inputSets) {
      Result<Call> call = inputs.prepareCall(instance, program, items);
      PHASEC_TRY(call.status());
      calls.push_back(std::move(*call));
    }
    return instance.run(frontend::initProgram);
  }

  /// The median milliseconds of a run. The first fifth of the time warms up.
  Result<double> time(double seconds) {
    Result<double> latest = timeGroup(1);
    for (Stopwatch warmUp; latest.ok() && warmUp.seconds() < seconds / 5;)
      latest = timeGroup(1);
    PHASEC_TRY(latest.status());
    int group = *latest < shortMilliseconds ? inputSets : 1;
    std::vector<double> samples;
    for (Stopwatch clock;
         samples.size() < leastSamples ||
         (samples.size() < mostSamples && clock.seconds() < 0.8 * seconds);) {
      latest = timeGroup(group);
      PHASEC_TRY(latest.status());
      samples.push_back(*latest);
    }
    return median(std::move(samples));
  }

  /// The median time of each launch when it runs alone.
  Result<std::vector<Launch>>
  profile(std::span<const pipeline::KernelCost> costs) {
    std::vector<StepProfile> profiles;
    std::vector<std::vector<double>> times(program.steps.size());
    for (size_t sample = 0; sample < leastSamples; ++sample) {
      PHASEC_TRY(repeatUntilWhole(1, [&]() -> Status {
        auto once = program.call ? instance.profile(nextCall())
                                 : instance.profile(program.name);
        PHASEC_TRY(once.status());
        profiles = std::move(*once);
        return {};
      }));
      for (size_t i = 0; i < times.size(); ++i)
        times[i].push_back(profiles[i].milliseconds);
    }

    std::vector<Launch> launches;
    for (size_t i = 0; i < times.size(); ++i) {
      profiles[i].milliseconds = median(times[i]);
      launches.push_back({profiles[i], costOf(i, costs)});
    }
    return launches;
  }

private:
  const Call &nextCall() { return calls[turn++ % inputSets]; }
  Status run() {
    return program.call ? instance.run(nextCall()) : instance.run(program.name);
  }

  /// The mean milliseconds of so many runs. A group follows one more, which
  /// keeps the device busy while the first is queued.
  Result<double> timeGroup(int group) {
    Result<double> total = 0.0;
    PHASEC_TRY(repeatUntilWhole(group + (group > 1), [&]() -> Status {
      if (group > 1)
        PHASEC_TRY(run());
      total = instance.device().time([&]() -> Status {
        for (int i = 0; i < group; ++i)
          PHASEC_TRY(run());
        return {};
      });
      return total.status();
    }));
    return *total / group;
  }

  /// A step that overflows skips its optimisers, and so does not count.
  Status repeatUntilWhole(int steps, const std::function<Status()> &work) {
    if (program.call)
      return work();
    for (int attempt = 0; attempt < overflowsAllowed; ++attempt) {
      PHASEC_TRY(work());
      auto report = instance.get<std::array<int32_t, 3>>("training.report");
      PHASEC_TRY(report.status());
      kept = (*report)[1];
      Result<int32_t> now = instance.get<int32_t>("training.applied");
      PHASEC_TRY(now.status());
      if (*now - std::exchange(applied, *now) == steps)
        return {};
    }
    return error("the gradients of '", program.name,
                 "' keep overflowing, so no whole step can be timed");
  }

  pipeline::Cost costOf(size_t position,
                        std::span<const pipeline::KernelCost> costs) const {
    const Plan &plan = instance.plan();
    Step step = program.steps[position];
    if (step.kind == Step::Kind::Clear)
      return {.bytes = double(plan.buffers[step.index].bytes)};
    int64_t count = plan.kernels[step.index].maxItems.value_or(items);
    // A launch's time is that of all its micro-batches.
    if (const std::optional<MicroBatches> &parts = program.microBatches;
        parts && position - parts->first < parts->count &&
        (!parts->progress || count > items))
      count *= (items + parts->leastItems - 1) / parts->leastItems;
    if (costs[step.index].countedOnDevice)
      count = std::min(count, std::max(items, kept));
    pipeline::Cost cost;
    cost.add(costs[step.index].perItem, count);
    return cost;
  }

  Instance &instance;
  const Program &program;
  int64_t items;
  std::vector<Call> calls;
  size_t turn = 0;
  /// The samples that the last step kept, and the steps that moved the params.
  int64_t kept = 0;
  int32_t applied = 0;
};

Result<Measurement> measure(const frontend::Request &request, Device &device,
                            int64_t items, const Options &options) {
  Stopwatch stopwatch;
  Result<Instance> instance = toResult(pipeline::jit(request, device));
  PHASEC_TRY(instance.status());
  double compileSeconds = stopwatch.seconds();
  auto costs = toResult(pipeline::estimateCosts(request, device.info().target));
  PHASEC_TRY(costs.status());

  Subject subject(*instance, request.entries[0], items);
  PHASEC_TRY(subject.prepare(options.seed));
  Result<double> milliseconds =
      subject.time(options.seconds.value_or(defaultBenchSeconds));
  PHASEC_TRY(milliseconds.status());
  Result<std::vector<Launch>> launches = subject.profile(*costs);
  PHASEC_TRY(launches.status());
  return Measurement{1e3 * *milliseconds, compileSeconds, std::move(*launches)};
}

/// What `--kernel` names, or else the file's kernel and its train block.
Result<std::vector<frontend::Signature>>
chooseSubjects(const frontend::Sources &sources, const std::string &name) {
  auto all = toResult(frontend::listSignatures(sources));
  PHASEC_TRY(all.status());
  size_t blocks = std::ranges::count(*all, true, &frontend::Signature::trains);
  if (name.empty() && !all->empty() && blocks <= 1 && all->size() <= blocks + 1)
    return all;
  auto named = findEntry(sources, Wanted::Either, name);
  PHASEC_TRY(named.status());
  return std::vector{*named};
}

Outcome bench(const Options &options) {
  Result<frontend::Request> request = readProgram(options);
  PHASEC_TRY(request.status());
  auto subjects = chooseSubjects(request->sources, options.kernel);
  PHASEC_TRY(subjects.status());
  auto device = toResult(pipeline::openDevice(options.device));
  PHASEC_TRY(device.status());
  const Device::Info &info = (*device)->info();
  say("device: ", info.name, ", ", info.description);
  request->gpuDefaults = info.isCard;
  // The costs must be those of the launches that run.
  *request = pipeline::withTuning(*request, pipeline::defaultCacheDirectory());

  int items = options.batch.value_or(defaultBatch);
  Report report;
  report.text("device", info.name)
      .text("description", info.description)
      .number("batch", items);
  for (const frontend::Signature &subject : *subjects) {
    request->entries = {{subject.name}};
    if (subject.trains) {
      frontend::Entry &entry = request->entries[0];
      entry.kind = frontend::Entry::Kind::Step;
      entry.items = items;
      entry.sets = inputSets;
    }
    Result<Measurement> result = measure(*request, **device, items, options);
    PHASEC_TRY(result.status());
    std::string what = subject.trains ? "step" : "inference";
    say(what, " '", subject.name, "' of ", counted(items, "item"), ": ",
        fixed(result->microseconds, 1), " us");
    sayLaunches(result->launches, info);
    report.number(what + "_us", result->microseconds)
        .number(what + "_compile_seconds", result->compileSeconds)
        .list(what + "_launches", reportLaunches(result->launches, info));
  }
  report.number("peak_memory_bytes", (*device)->peakBytes());
  if (options.json)
    report.print();
  return {};
}

} // namespace

Command benchCommand() {
  return {"bench",
          "bench FILE [--batch N] [options]",
          "Times a kernel and a training step, and each of their launches.",
          {"the source file"},
          {"batch", "kernel", "seconds", "seed", "define", "schedule",
           "precision", "deterministic", "device", "json"},
          bench};
}

} // namespace phasec::tool
