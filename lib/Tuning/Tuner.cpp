// The search: partitions first, by the time of a whole step, and then the
// schedules of the winner's launches.

#include "phasec/Tuning/Tuner.h"

#include "Trial.h"
#include "phasec/CostModel/Ranker.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Scheduled.h"

#include "llvm/Support/xxhash.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <random>

using namespace phasec;
using namespace phasec::tuning;
using costmodel::Partition;
using costmodel::Schedule;
using costmodel::ScheduleFile;
using runtime::Result;
using runtime::Status;

/// A shorter launch is mostly the cost of launching, which no schedule changes.
static constexpr double shortestMicroseconds = 8;
/// Partitions store different values as `f16`, which moves some ReLUs'
/// inputs across zero.
static constexpr double partitionTolerance = 0.15;
/// Each takes a whole compilation.
static constexpr size_t partitionsExplored = 5;

DeviceLock::DeviceLock(const std::string &path)
    : descriptor(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666)) {
  // Without the lock, timings are only less steady.
  flock(descriptor, LOCK_EX);
}

DeviceLock::~DeviceLock() { close(descriptor); }

/// Gives `to` the params, states and externs of `from`.
static Status copyTensors(runtime::Instance &to, runtime::Instance &from) {
  for (const runtime::Buffer &buffer : to.plan().buffers)
    if (const runtime::Buffer *source = from.findTensor(buffer.name);
        source && buffer.role <= runtime::Role::Extern)
      PHASEC_TRY(to.device().copy(to.regionOf(buffer),
                                  from.regionOf(*source).address));
  return {};
}

/// The loss, the counts of items and samples, and the optimisers' states.
static Result<Excerpt> excerptOfStates(runtime::Instance &instance) {
  std::vector<TypedRegion> regions;
  for (const runtime::Buffer &buffer : instance.plan().buffers)
    if (buffer.role == runtime::Role::State &&
        buffer.type == runtime::ElementType::F32)
      regions.push_back({instance.regionOf(buffer), buffer.type});
  return Excerpt::take(instance.device(), regions);
}

static Result<int32_t> itemsRun(runtime::Instance &instance) {
  auto report = instance.get<std::array<int32_t, 3>>("training.report");
  PHASEC_TRY(report.status());
  return (*report)[0];
}

/// With the most that any launch of the entry uses.
static costmodel::Timings<Partition>::Row
rowOf(const Partition &partition, double microseconds,
      const runtime::Instance &instance, const std::string &entry) {
  costmodel::Timings<Partition>::Row row{partition, microseconds};
  for (runtime::Step step : instance.findProgram(entry)->steps) {
    if (step.kind != runtime::Step::Kind::Launch)
      continue;
    runtime::KernelUsage usage = instance.usage(step.index);
    row.registers = std::max<int64_t>(row.registers, usage.registers);
    row.localBytes = std::max<int64_t>(row.localBytes, usage.localBytes);
  }
  return row;
}

namespace {

class Tuner {
public:
  Tuner(const Subject &subject, const Search &search)
      : subject(subject), search(search), device(subject.instance->device()),
        entry(subject.request.entries.front().name) {}

  Result<Findings> run() {
    PHASEC_TRY(readChoices());
    findings.target = chooser->target;
    for (size_t i = 0; i < chooser->partitions.size() && !subject.call; ++i)
      if (findings.status.ok() && chooser->partitions[i].entry == entry)
        findings.status = tunePartition(chooser->partitions[i]);
    if (findings.status.ok() && !search.isInterrupted())
      findings.status = tuneLaunches();
    findings.best = chooser->sectionOf(entry);
    return std::move(findings);
  }

private:
  using Clock = std::chrono::steady_clock;

  /// Whether less than this share of the time is spent.
  bool isWithin(double share) const {
    return !search.isInterrupted() &&
           std::chrono::duration<double>(Clock::now() - began).count() <
               share * search.seconds;
  }

  /// Many processes explore on one GPU.
  bool isShared() const { return search.seed && device.info().isCard; }

  /// How long the device may be held.
  double timingSeconds() const { return isShared() ? 2 : 0.4 * search.seconds; }

  Status readChoices() {
    auto scheduled =
        pipeline::Scheduled::create(subject.request, device.info().target);
    if (!scheduled)
      return pipeline::toStatus(scheduled.takeError());
    chooser = std::move(scheduled->chooser);
    return {};
  }

  /// The candidates to time beside the present choice. The heuristic's is
  /// always among them.
  template <typename Choice>
  std::vector<Choice> rivalsOf(const costmodel::Decision<Choice> &decision) {
    TargetInfo target = chooser->target;
    std::vector<Choice> rivals = search.seed
                                     ? candidates(decision.facts, target)
                                     : ranked(decision.facts, target);
    // The draw does not depend on which other launches are worth timing.
    if (search.seed)
      std::ranges::shuffle(
          rivals,
          std::mt19937(*search.seed + llvm::xxh3_64bits(decision.name)));
    Choice rule = heuristic(decision.facts, target);
    std::erase(rivals, rule);
    rivals.insert(rivals.begin(), rule);
    std::erase(rivals, decision.choice);
    rivals.resize(std::min(rivals.size(), search.candidates - 1));
    return rivals;
  }

  template <typename Choice>
  void drop(const std::string &name, const Choice &choice,
            llvm::StringRef fault) {
    findings.dropped.push_back((Choice::keyword + " " + name + " " +
                                toText(choice) + ": " + fault.trim())
                                   .str());
  }

  /// The request with another partition, whose launches are chosen afresh.
  frontend::Request requestWith(const std::string &name,
                                const Partition &partition) const {
    ScheduleFile file{ScheduleFile::Method::Model};
    ScheduleFile::Section section{true, entry, chooser->target.family()};
    for (const auto &decision : chooser->partitions)
      if (decision.entry == entry)
        section.add(decision.name,
                    decision.name == name ? partition : decision.choice);
    file.put(std::move(section));
    file.advisory = true;
    frontend::Request request = subject.request;
    request.schedule = {"candidate", file.print()};
    return request;
  }

  struct Step {
    double microseconds = 0;
    int32_t items = 0;
    Excerpt before, after;
  };

  /// Leaves the tensors as they were.
  Result<Step> timeStep(runtime::Instance &instance) {
    DeviceLock lock(search.lock);
    if (&instance != subject.instance)
      PHASEC_TRY(copyTensors(instance, *subject.instance));
    Result<Trial> trial = Trial::create(instance, entry, nullptr);
    PHASEC_TRY(trial.status());
    Result<Excerpt> before = excerptOfStates(instance);
    PHASEC_TRY(before.status());
    PHASEC_TRY(trial->run());
    Result<Excerpt> after = excerptOfStates(instance);
    PHASEC_TRY(after.status());
    Result<int32_t> items = itemsRun(instance);
    PHASEC_TRY(items.status());
    Result<double> microseconds = trial->timeWhole(timingSeconds() / 100);
    PHASEC_TRY(microseconds.status());
    PHASEC_TRY(trial->rewind());
    PHASEC_TRY(device.synchronize());
    return Step{*microseconds, *items, std::move(*before), std::move(*after)};
  }

  /// Its time over the subject's. A machine's speed drifts, so the subject is
  /// timed again beside each rival.
  Result<double> timeRival(runtime::Instance &instance) {
    Result<Step> own = timeStep(*subject.instance);
    PHASEC_TRY(own.status());
    Result<Step> step = timeStep(instance);
    PHASEC_TRY(step.status());
    const Step &expected = *own;
    if (step->items != expected.items)
      return runtime::error("it runs ", step->items, " items, and not ",
                            expected.items);
    if (double distance = step->after.distance(expected.after, expected.before);
        distance > partitionTolerance)
      return runtime::error("its results differ by ", distance);
    return step->microseconds / expected.microseconds;
  }

  Status tunePartition(costmodel::Decision<Partition> decision) {
    std::vector<Partition> rivals = rivalsOf(decision);
    if (search.seed)
      rivals.resize(std::min(rivals.size(), partitionsExplored));
    // A file's launches belong to its partition.
    if (rivals.empty() || decision.origin == costmodel::Origin::File ||
        search.known.contains(toText(decision.facts)) ||
        !isWithin(partitionShare))
      return {};
    Result<Step> first = timeStep(*subject.instance);
    PHASEC_TRY(first.status());
    auto &timings =
        findings.partitions.emplace_back(costmodel::Timings<Partition>{
            decision.name,
            decision.facts,
            0,
            {rowOf(decision.choice, first->microseconds, *subject.instance,
                   entry)}});
    double leading = first->microseconds;
    for (const Partition &rival : rivals) {
      if (!isWithin(partitionShare))
        break;
      frontend::Request request = requestWith(decision.name, rival);
      auto instance = pipeline::jit(request, device, search.cacheDirectory);
      Result<double> ratio = instance
                                 ? timeRival(*instance)
                                 : pipeline::toStatus(instance.takeError());
      if (!ratio.ok()) {
        drop(decision.name, rival, ratio.message());
        PHASEC_TRY(device.synchronize());
        continue;
      }
      timings.rows.push_back(rowOf(rival, *ratio * leading, *instance, entry));
      // Exploring keeps to the launches that users get.
      if (search.seed || winnerOf(timings).choice != rival)
        continue;
      leading = timings.rows.back().microseconds;
      subject = {std::move(request), &leader.emplace(std::move(*instance))};
      PHASEC_TRY(readChoices());
    }
    return {};
  }

  /// In the order in which they are compiled, which the time may cut short.
  Result<std::vector<Variant>> listVariants(Trial &trial) {
    auto times = trial.time({}, 0);
    PHASEC_TRY(times.status());
    std::vector<std::pair<uint32_t, std::vector<Schedule>>> lists;
    std::set<std::string> known = search.known;
    double whole = 0;
    for (auto [kernel, decision] : llvm::enumerate(chooser->schedules)) {
      if ((*times)[kernel].empty())
        continue;
      double microseconds = lowerQuartile((*times)[kernel]);
      whole += microseconds;
      // The model would learn nothing from a second launch with these facts.
      if (microseconds >= shortestMicroseconds &&
          (!search.seed || known.insert(toText(decision.facts)).second))
        lists.emplace_back(kernel, rivalsOf(decision));
    }
    // A place is checked once and timed thrice, and most rivals are slow.
    double places = std::clamp<double>(1e6 * timingSeconds() / (6 * whole + 1),
                                       1, search.candidates);
    std::vector<Variant> variants;
    for (size_t place = 0; place < size_t(places); ++place)
      for (const auto &[kernel, rivals] : lists)
        if (place < rivals.size())
          variants.push_back({kernel, rivals[place]});
    // To tune, each launch needs its best rivals. To learn, a few launches with
    // all of theirs are better: first those that run long, for their code's
    // size.
    auto worthOf = [&](const Variant &variant) {
      const auto &facts = chooser->schedules[variant.kernel].facts;
      return std::pair(lowerQuartile((*times)[variant.kernel]) /
                           (facts.codeAll + 1000),
                       variant.kernel);
    };
    if (search.seed)
      std::ranges::stable_sort(variants, std::greater(), worthOf);
    return variants;
  }

  Status tuneLaunches() {
    std::optional<DeviceLock> lock(search.lock);
    Result<Trial> trial = Trial::create(*subject.instance, entry, subject.call);
    PHASEC_TRY(trial.status());
    Result<std::vector<Variant>> variants = listVariants(*trial);
    PHASEC_TRY(variants.status());
    lock.reset();
    build(
        *variants, subject.request, device, search.cacheDirectory,
        [&] { return isWithin(1); }, isShared());

    lock.emplace(search.lock);
    Status checked = trial->check(*variants);
    for (const Variant &variant : *variants)
      if (!variant.fault.empty())
        drop(chooser->schedules[variant.kernel].name, variant.schedule,
             variant.fault);
    PHASEC_TRY(checked);
    auto times =
        trial->time(*variants, timingSeconds() / (search.seed ? 16 : 8));
    PHASEC_TRY(times.status());
    for (auto [kernel, own] : llvm::enumerate(*times))
      if (!own.empty())
        noteLaunch(kernel, own, *variants);
    PHASEC_TRY(trial->rewind());
    return device.synchronize();
  }

  void noteLaunch(uint32_t kernel, const std::vector<double> &own,
                  llvm::ArrayRef<Variant> variants) {
    costmodel::Decision<Schedule> &decision = chooser->schedules[kernel];
    runtime::KernelUsage usage = subject.instance->usage(kernel);
    costmodel::Timings<Schedule> timings{decision.name,
                                         decision.facts,
                                         subject.call ? subject.call->items()
                                                      : 0,
                                         {{decision.choice, lowerQuartile(own),
                                           usage.registers, usage.localBytes}}};
    for (const Variant &variant : variants)
      if (variant.kernel == kernel && variant.code) {
        usage = variant.code->usage(0);
        timings.rows.push_back({variant.schedule,
                                lowerQuartile(variant.microseconds),
                                usage.registers, usage.localBytes});
      }
    if (timings.rows.size() == 1)
      return;
    decision.choice = winnerOf(timings).choice;
    findings.launches.push_back(std::move(timings));
  }

  /// Of the time.
  static constexpr double partitionShare = 0.4;

  Subject subject;
  const Search &search;
  runtime::Device &device;
  std::string entry;
  Clock::time_point began = Clock::now();
  std::optional<costmodel::Chooser> chooser;
  /// The instance of a partition that has overtaken the subject's.
  std::optional<runtime::Instance> leader;
  Findings findings;
};

} // namespace

Result<Findings> tuning::tune(const Subject &subject, const Search &search) {
  return Tuner(subject, search).run();
}
