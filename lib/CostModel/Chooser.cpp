// Makes the choices of one compilation, and remembers them.

#include "phasec/CostModel/Chooser.h"

#include "phasec/CostModel/Ranker.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <optional>

using namespace phasec::costmodel;
using llvm::StringRef;

Chooser::Chooser(const TargetInfo &target, std::map<std::string, bool> entries,
                 const ScheduleFile &file, std::string path)
    : target(target), path(std::move(path)), entries(std::move(entries)),
      file(file) {
  std::erase_if(this->file.sections, [&](const ScheduleFile::Section &section) {
    auto entry = this->entries.find(section.entry);
    return entry == this->entries.end() || entry->second != section.isStep ||
           section.target != target.family();
  });
}

/// Removes a line from the file, if it has one for this.
static std::optional<ScheduleFile::Line> takeLine(ScheduleFile &file,
                                                  StringRef entry,
                                                  StringRef keyword,
                                                  StringRef name) {
  for (ScheduleFile::Section &section : file.sections) {
    auto line = llvm::find_if(section.lines, [&](const auto &each) {
      return each.keyword == keyword && each.name == name;
    });
    if (section.entry != entry || line == section.lines.end())
      continue;
    ScheduleFile::Line taken = std::move(*line);
    section.lines.erase(line);
    return taken;
  }
  return std::nullopt;
}

static Partition defaultsFor(const ScheduleFile::Line &,
                             const KernelFacts &facts,
                             const phasec::TargetInfo &target) {
  return heuristic(facts, target);
}

/// `staged` means something else in a block-tiled schedule, so a line that
/// gives it is not one unless it says so.
static Schedule defaultsFor(const ScheduleFile::Line &line,
                            const LaunchFacts &facts,
                            const phasec::TargetInfo &target) {
  auto columns = line.values.find("columns");
  if (columns != line.values.end())
    return heuristic(facts, target, columns->second);
  return line.values.contains("staged") ? heuristic(facts, target, false)
                                        : heuristic(facts, target);
}

static Partition pick(std::vector<Partition> all, uint64_t random) {
  return all[random % all.size()];
}

/// Block-tiled schedules are few, but get half of the draws.
static Schedule pick(std::vector<Schedule> all, uint64_t random) {
  if (all.back().columns && random >> 63)
    std::erase_if(all, [](const Schedule &each) { return !each.columns; });
  return all[random % all.size()];
}

template <typename Choice>
const Decision<Choice> &Chooser::choose(StringRef entry, StringRef name,
                                        const typename Choice::Facts &facts) {
  auto &decisions = std::get<std::vector<Decision<Choice>> &>(
      std::tie(partitions, schedules));
  Decision<Choice> &decision = decisions.emplace_back(Decision<Choice>{
      entry.str(), name.str(), facts, heuristic(facts, target)});
  if (!entries.contains(decision.entry))
    return decision;

  if (auto line = takeLine(file, entry, Choice::keyword, name)) {
    Choice given = defaultsFor(*line, facts, target);
    for (auto member : Choice::members())
      if (auto value = line->values.find(member.name);
          value != line->values.end())
        given.*member.value = value->second;
    if (!file.advisory ||
        llvm::is_contained(candidates(facts, target), given)) {
      decision.choice = given;
      decision.origin = file.advisory ? Origin::Advice : Origin::File;
      decision.line = line->number;
      return decision;
    }
  }
  if (file.method == ScheduleFile::Method::Model) {
    decision.choice = ranked(facts, target).front();
    decision.origin = Origin::Model;
  } else if (file.method == ScheduleFile::Method::Random) {
    std::vector<Choice> all = candidates(facts, target);
    std::string key = (Choice::keyword + name + llvm::Twine(file.seed)).str();
    decision.choice = pick(std::move(all), llvm::xxh3_64bits(key));
    decision.origin = Origin::Random;
  }
  return decision;
}

template const Decision<Partition> &
Chooser::choose<Partition>(StringRef, StringRef, const KernelFacts &);
template const Decision<Schedule> &
Chooser::choose<Schedule>(StringRef, StringRef, const LaunchFacts &);

llvm::Error Chooser::checkAllUsed() const {
  for (const ScheduleFile::Section &section : file.sections) {
    if (section.lines.empty() || file.advisory)
      continue;
    const ScheduleFile::Line &line = section.lines.front();
    std::vector<std::string> names;
    for (const ScheduleFile::Line &known : sectionOf(section.entry).lines)
      if (known.keyword == line.keyword)
        names.push_back(known.name);
    return llvm::createStringError(
        path + ":" + llvm::Twine(line.number) + ": error: '" + section.entry +
        "' has no " + line.keyword + " '" + line.name + "'; it has " +
        (names.empty() ? "none" : llvm::join(names, ", ")) + "\n");
  }
  return llvm::Error::success();
}

ScheduleFile::Section Chooser::sectionOf(const std::string &entry) const {
  ScheduleFile::Section section{entries.at(entry), entry, target.family()};
  auto addAll = [&](const auto &decisions) {
    for (const auto &decision : decisions)
      if (decision.entry == entry)
        section.add(decision.name, decision.choice);
  };
  addAll(partitions);
  addAll(schedules);
  return section;
}
