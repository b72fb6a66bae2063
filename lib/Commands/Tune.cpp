// phasec tune: times the best candidates on the device, and keeps the winners.

#include "Command.h"
#include "Console.h"
#include "Interrupt.h"
#include "Outputs.h"
#include "Source.h"
#include "Workload.h"

#include "phasec/Model/File.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Tuned.h"
#include "phasec/Runtime/File.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"

#include <filesystem>

using phasec::costmodel::ScheduleFile;

namespace phasec::tool {
namespace {

constexpr double defaultTuneSeconds = 60;
constexpr int defaultCandidates = 8;

Result<std::string> readRecord(const std::string &path) {
  Result<std::string> text = readIfPresent(path);
  if (text.ok() && !text->empty() &&
      !(text->starts_with("{\"device\":") && text->ends_with("}\n")))
    return error(path, " does not hold timings, so none can be added to it");
  return text;
}

template <typename Choice>
void addFacts(const llvm::json::Object &line, std::set<std::string> &known) {
  if (auto timings =
          llvm::expectedToOptional(costmodel::Timings<Choice>::fromJson(line)))
    known.insert(toText(timings->facts));
}

/// Those of the kernels that a record has timings of, on this device.
std::set<std::string> factsIn(llvm::StringRef record, llvm::StringRef device) {
  std::set<std::string> known;
  for (llvm::StringRef text : llvm::split(record, '\n')) {
    auto value = llvm::expectedToOptional(llvm::json::parse(text));
    const llvm::json::Object *line = value ? value->getAsObject() : nullptr;
    if (!line || line->getString("device") != device)
      continue;
    if (line->getString("kind") == costmodel::Schedule::keyword)
      addFacts<costmodel::Schedule>(*line, known);
    else
      addFacts<costmodel::Partition>(*line, known);
  }
  return known;
}

/// Tunes one entry after another, and saves after each.
class Tuning {
public:
  explicit Tuning(const Options &options) : options(options) {}

  Status run() {
    PHASEC_TRY(open());
    auto signatures = toResult(frontend::listSignatures(model.program.sources));
    PHASEC_TRY(signatures.status());
    if (!options.kernel.empty() || signatures->empty()) {
      auto only =
          findEntry(model.program.sources, Wanted::Either, options.kernel);
      PHASEC_TRY(only.status());
      *signatures = {*only};
    }
    // Kernels then run on what has been learned.
    std::ranges::partition(*signatures, &frontend::Signature::trains);

    deferInterrupt();
    Stopwatch stopwatch;
    auto weight = [](const auto &entry) { return entry.trains ? 3 : 1; };
    int shares = 0;
    for (const frontend::Signature &signature : *signatures)
      shares += weight(signature);
    for (const frontend::Signature &signature : *signatures) {
      double left =
          options.seconds.value_or(defaultTuneSeconds) - stopwatch.seconds();
      if (interrupted() || (left <= 0 && !entries.empty()))
        break;
      PHASEC_TRY(tuneEntry(signature, left * weight(signature) / shares));
      shares -= weight(signature);
    }
    say(interrupted() ? "interrupted; " : "",
        entries.empty() ? "nothing was tuned" : "saved " + destination);
    if (options.json)
      Report()
          .text("device", context.device->info().name)
          .text("schedule", destination)
          .list("entries", entries)
          .flag("interrupted", interrupted())
          .print();
    return {};
  }

private:
  /// Finds any fault in the files before the slow work.
  Status open() {
    Result<Model> read = readModelOrSource(options);
    PHASEC_TRY(read.status());
    model = std::move(*read);
    Result<Context> opened = openContext(options);
    PHASEC_TRY(opened.status());
    context = std::move(*opened);
    context.externs.reset();
    fitToDevice(model, *context.device);
    std::string cache = pipeline::defaultCacheDirectory();
    destination = options.output;
    if (destination.empty() && cache.empty())
      return error("there is no home folder for a cache; name a file with -o");
    if (destination.empty())
      destination = pipeline::tunedPath(model.program, cache);
    else
      PHASEC_TRY(readScheduleIfPresent(destination).status());
    PHASEC_TRY(prepareOutput(destination));
    if (!options.record.empty()) {
      PHASEC_TRY(readRecord(options.record).status());
      PHASEC_TRY(prepareOutput(options.record));
    }
    if (!cache.empty() && prepareOutput(cache + "/tune.lock").ok())
      lock = cache + "/tune.lock";
    return {};
  }

  Status tuneEntry(const frontend::Signature &signature, double seconds) {
    Stopwatch stopwatch;
    Workload workload(context);
    PHASEC_TRY(workload.start(options, model, signature));
    {
      tuning::DeviceLock locked(lock);
      if (Status status = workload.warmUp(options); !status.ok())
        return error("'", signature.name,
                     "' fails on the arguments that tune makes up; --kernel "
                     "tunes another\n",
                     status.message());
    }
    tuning::Subject subject = workload.subject();
    // Only rays find another amount of work in a model that has been trained.
    if (signature.trains && !model.tensors &&
        dataFor(signature) == scene::DataKind::Posed) {
      Result<runtime::Arrays> tensors = subject.instance->save();
      PHASEC_TRY(tensors.status());
      auto divergence = model::findDivergence(*subject.instance);
      PHASEC_TRY(divergence.status());
      if (!*divergence)
        model.tensors = std::move(*tensors);
    }
    std::set<std::string> known;
    if (options.explore && !options.record.empty()) {
      Result<std::string> record = readRecord(options.record);
      PHASEC_TRY(record.status());
      known = factsIn(*record, context.device->info().description);
    }
    Result<tuning::Findings> findings = tuning::tune(
        subject, {size_t(options.candidates.value_or(defaultCandidates)),
                  seconds - stopwatch.seconds(),
                  options.explore ? std::optional(options.seed) : std::nullopt,
                  interrupted, lock, pipeline::defaultCacheDirectory(), known});
    PHASEC_TRY(findings.status());
    describe(*findings);
    PHASEC_TRY(save(*findings));
    return findings->status;
  }

  void describe(const tuning::Findings &findings) {
    const ScheduleFile::Section &best = findings.best;
    say(best.isStep ? "step " : "call ", best.entry, " on ", best.target);
    std::vector<Report> choices;
    auto add = [&]<typename Choice>(const costmodel::Timings<Choice> &timings) {
      double first = timings.rows.front().microseconds;
      const auto &winner = tuning::winnerOf(timings);
      say("  ", Choice::keyword.data(), " ", timings.name, ": ",
          fixed(first, 1), " us to ", fixed(winner.microseconds, 1),
          " us, among ", timings.rows.size());
      choices.push_back(Report()
                            .text("kind", Choice::keyword.data())
                            .text("name", timings.name)
                            .number("candidates", timings.rows.size())
                            .number("first_us", first)
                            .number("best_us", winner.microseconds)
                            .text("choice", toText(winner.choice)));
    };
    std::ranges::for_each(findings.partitions, add);
    std::ranges::for_each(findings.launches, add);
    for (const std::string &dropped : findings.dropped)
      say("  dropped ", dropped);
    entries.push_back(Report()
                          .text("name", best.entry)
                          .list("choices", choices)
                          .number("dropped", findings.dropped.size()));
  }

  Status save(const tuning::Findings &findings) {
    // Another process may be adding to the same files.
    tuning::DeviceLock locked(lock);
    bool cached = options.output.empty();
    Result<ScheduleFile> read = readScheduleIfPresent(destination);
    if (!cached)
      PHASEC_TRY(read.status());
    ScheduleFile winners = read.ok() ? *read : ScheduleFile();
    winners.advisory |= cached;
    winners.put(findings.best);
    PHASEC_TRY(runtime::writeFile(destination, winners.print()));
    if (options.record.empty())
      return {};

    Result<std::string> record = readRecord(options.record);
    PHASEC_TRY(record.status());
    const runtime::Device::Info &info = context.device->info();
    auto add = [&](const auto &timings) {
      llvm::json::Object line = timings.toJson();
      line["device"] = info.description;
      line["driver"] = info.driverVersion;
      line["sm"] = findings.target.computeCapability;
      line["simd"] = findings.target.subgroupWidth;
      std::string program = std::filesystem::path(model.path).stem();
      line["program"] =
          llvm::json::isUTF8(program) ? program : llvm::json::fixUTF8(program);
      *record += llvm::to_string(llvm::json::Value(std::move(line))) + "\n";
    };
    std::ranges::for_each(findings.partitions, add);
    std::ranges::for_each(findings.launches, add);
    return runtime::writeFile(options.record, *record);
  }

  const Options &options;
  Model model;
  Context context;
  std::string destination, lock;
  std::vector<Report> entries;
};

} // namespace

Command tuneCommand() {
  return {
      "tune",
      "tune (FILE | MODEL) [--seconds S] [-o SCHEDULE] [options]",
      "Times the best schedules on the device, and keeps the winners.",
      {"the source file"},
      {"seconds", "output", "candidates", "kernel", "batch", "steps", "record",
       "explore", "schedule", "precision", "deterministic", "seed", "define",
       "device", "json"},
      [](const Options &options) -> Outcome { return Tuning(options).run(); }};
}

} // namespace phasec::tool
