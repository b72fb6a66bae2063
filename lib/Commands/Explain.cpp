// phasec explain: a program's launches, their schedules and its memory.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/CostModel/Features.h"
#include "phasec/CostModel/Ranker.h"
#include "phasec/Pipeline/Explain.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Tuned.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <array>

using namespace phasec::costmodel;
using phasec::pipeline::Activity;
using phasec::pipeline::Explanation;
using phasec::runtime::formatBytes;

namespace phasec::tool {
namespace {

std::string placeOf(const pipeline::SourceLine &source) {
  return source.path + (source.line ? ":" + std::to_string(source.line) : "");
}

const char *wordFor(Origin origin) {
  return std::array{"file", "tuned", "model", "heuristic",
                    "random"}[int(origin)];
}

const char *wordFor(Activity::Kind kind) {
  return std::array{"computes", "recomputes", "stores"}[int(kind)];
}

/// Builds the text and the report side by side.
class Explainer {
public:
  Explainer(const Explanation &explanation, bool listsCandidates)
      : explanation(explanation), target(explanation.chooser.target),
        listsCandidates(listsCandidates) {}

  Report describe(const frontend::Entry &entry) {
    const char *kind =
        entry.kind == frontend::Entry::Kind::Step ? "step" : "call";
    text << "\n"
         << kind << " " << entry.name << " on " << target.family() << "\n";
    std::vector<Report> partitions, launches;
    for (const Decision<Partition> &decision : explanation.chooser.partitions)
      if (decision.entry == entry.name) {
        text << "\n  partition " << decision.name << "\n";
        partitions.push_back(describeChoice(decision));
      }
    for (auto [decision, launch] :
         llvm::zip_equal(explanation.chooser.schedules, explanation.launches))
      if (decision.entry == entry.name)
        launches.push_back(describeLaunch(decision, launch));
    return Report()
        .text("name", entry.name)
        .text("kind", kind)
        .list("partitions", partitions)
        .list("launches", launches);
  }

  /// All that the runtime allocates, but for a call's arguments and results.
  uint64_t describeMemory() {
    using runtime::Role;
    const runtime::Plan &plan = explanation.plan;
    uint64_t total = plan.arenaBytes;
    text << "\nmemory\n";
    for (auto [role, name] : {std::pair(Role::Param, "parameters"),
                              {Role::State, "state"},
                              {Role::Derived, "gradients and f16 copies"},
                              {Role::Extern, "extern tensors"}}) {
      uint64_t bytes = 0;
      for (const runtime::Buffer &buffer : plan.buffers)
        bytes += buffer.role == role ? buffer.bytes : 0;
      text << "  " << name << ": " << formatBytes(bytes) << "\n";
      total += bytes;
    }
    text << "  scratch: " << formatBytes(plan.arenaBytes)
         << "\n  peak: " << formatBytes(total)
         << ", besides training data, arguments and results\n";
    return total;
  }

  std::vector<Report> describeRemarks() {
    std::vector<Report> reports;
    for (const pipeline::Remark &remark : explanation.remarks) {
      text << (reports.empty() ? "\n" : "") << toText(remark);
      reports.push_back(Report()
                            .text("source", placeOf({remark.path, remark.line}))
                            .text("kind", nameOf(remark.kind).str())
                            .text("message", remark.message)
                            .text("advice", remark.advice));
    }
    return reports;
  }

  std::ostringstream text;

private:
  template <typename Choice>
  Report describeChoice(const Decision<Choice> &decision) {
    text << "    " << toText(decision.choice) << "  ("
         << wordFor(decision.origin) << ")\n";
    Report report;
    report.text("name", decision.name)
        .text("choice", toText(decision.choice))
        .text("origin", wordFor(decision.origin))
        .text("facts", toText(decision.facts));
    if (!listsCandidates)
      return report;
    std::vector<Report> reports;
    for (const Choice &choice : ranked(decision.facts, target)) {
      double speed = predictSpeed(decision.facts, choice, target);
      text << "    candidate " << fixed(speed, 2) << " " << toText(choice)
           << "\n";
      reports.push_back(Report()
                            .text("choice", toText(choice))
                            .number("predicted_speed", speed));
    }
    return report.list("candidates", reports);
  }

  /// What one line does alike to several tensors is said once.
  void listByLine(llvm::ArrayRef<Activity> activities) {
    constexpr size_t mostNamed = 3;
    while (!activities.empty()) {
      const Activity &first = activities.front();
      auto alike = activities.take_while([&](const Activity &other) {
        return std::tie(other.source, other.kind, other.what) ==
               std::tie(first.source, first.kind, first.what);
      });
      text << "    " << placeOf(first.source) << ": " << wordFor(first.kind)
           << " " << first.what;
      for (const Activity &each : alike.take_front(mostNamed))
        text << (&each == &first ? " " : ", ") << each.tensor;
      if (alike.size() > mostNamed)
        text << " and " << alike.size() - mostNamed << " more";
      text << "\n";
      activities = activities.drop_front(alike.size());
    }
  }

  Report describeLaunch(const Decision<Schedule> &decision,
                        const pipeline::LaunchExplanation &launch) {
    text << "\n  launch " << decision.name << ", from "
         << placeOf(launch.source) << "\n    " << launch.reason << "\n";
    Report report = describeChoice(decision);
    double microseconds =
        predictMicroseconds(decision.facts, decision.choice, target);
    text << "    predicted " << fixed(microseconds, 0) << " us";
    if (!decision.facts.items)
      text << " for " << likelyItems(decision.facts, target) << " items";
    text << "\n";
    listByLine(launch.activities);
    std::vector<Report> activities;
    for (const auto &[source, kind, what, tensor] : launch.activities)
      activities.push_back(Report()
                               .text("source", placeOf(source))
                               .text("kind", wordFor(kind))
                               .text("what", what + " " + tensor));
    return report.text("source", placeOf(launch.source))
        .text("reason", launch.reason)
        .number("predicted_us", microseconds)
        .list("activities", activities);
  }

  const Explanation &explanation;
  TargetInfo target;
  bool listsCandidates;
};

Outcome explain(const Options &options) {
  if (options.targets.size() > 1)
    return misuse("explain takes one target");
  Result<ScheduleFile> file = readScheduleIfPresent(options.output);
  PHASEC_TRY(file.status());
  TargetInfo machine =
      options.targets.empty() ? TargetInfo::nvidia(90) : options.target;
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  frontend::Request &request = model->program;
  if (!model->tensors)
    request.gpuDefaults = machine.isGpu();
  PHASEC_TRY(addEntries(request, options.kernel));
  // Without a feed, a step runs on arrays, as in `bench`.
  for (frontend::Entry &entry : request.entries)
    if ((options.batch || entry.kind == frontend::Entry::Kind::Call) &&
        findEntry(request.sources, Wanted::TrainBlock, entry.name).ok())
      entry = {entry.name, frontend::Entry::Kind::Step, "",
               options.batch.value_or(request.gpuDefaults ? 1 << 18 : 1 << 14)};
  request = pipeline::withTuning(request, pipeline::defaultCacheDirectory());
  auto explanation = toResult(pipeline::explain(request, machine));
  PHASEC_TRY(explanation.status());

  Explainer explainer(*explanation, options.all);
  std::vector<Report> entries;
  for (const frontend::Entry &entry : request.entries) {
    entries.push_back(explainer.describe(entry));
    file->put(explanation->chooser.sectionOf(entry.name));
  }
  uint64_t peak = explainer.describeMemory();
  std::vector<Report> remarks = explainer.describeRemarks();
  if (!options.output.empty())
    PHASEC_TRY(runtime::writeFile(options.output, file->print()));
  std::string target = explanation->chooser.target.family();
  Training training = trainingFor(explanation->chooser.target);
  if (options.json) {
    Report()
        .text("target", target)
        .text("trained_on", training.device)
        .flag("trained_for_target", training.matches)
        .list("entries", entries)
        .number("peak_memory_bytes", peak)
        .list("remarks", remarks)
        .print();
    return {};
  }
  std::cout << request.sources.main.path << "\nThe cost model was trained on "
            << training.device.str() << ".\n";
  if (!training.matches)
    std::cout << "It was not trained for this " << target
              << ": its schedules are legal here, but its times are that "
                 "device's. 'phasec tune' measures yours.\n";
  std::cout << explainer.text.str();
  return {};
}

} // namespace

Command explainCommand() {
  return {"explain",
          "explain (FILE | MODEL) [--target=TARGET] [-o SCHEDULE] [options]",
          "Shows the launches, their schedules and the memory; needs no GPU.",
          {"the source file"},
          {"target", "kernel", "batch", "schedule", "precision",
           "deterministic", "all", "output", "define", "json"},
          explain};
}

} // namespace phasec::tool
