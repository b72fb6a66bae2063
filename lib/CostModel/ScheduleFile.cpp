// Reads and writes schedule files. docs/cost-model.md has the format.

#include "phasec/CostModel/ScheduleFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace phasec::costmodel;
using llvm::ArrayRef;
using llvm::StringRef;
using llvm::Twine;

static constexpr llvm::StringLiteral scheduleVersion = "1";

static llvm::Error wrong(const Twine &message) {
  return llvm::createStringError(message);
}

static bool coincide(const ScheduleFile::Section &a,
                     const ScheduleFile::Section &b) {
  return a.isStep == b.isStep && a.entry == b.entry && a.target == b.target;
}

template <typename Choice>
static llvm::Error parseValue(StringRef word, ScheduleFile::Line &line) {
  auto [name, text] = word.split('=');
  auto members = Choice::members();
  auto member = std::ranges::find(members, name, &Member<Choice>::name);
  if (member == members.end())
    return wrong("a " + Choice::keyword + " has no parameter '" + name +
                 "'; it has " +
                 llvm::join(llvm::map_range(
                                members, [](auto each) { return each.name; }),
                            ", "));
  int32_t value = text == "true";
  if (member->isFlag && text != "true" && text != "false")
    return wrong("'" + name + "' must be true or false");
  if (!member->isFlag && (text.getAsInteger(10, value) || value < 0))
    return wrong("'" + name + "' must be a whole number from 0 to 2147483647");
  if (!line.values.emplace(name, value).second)
    return wrong("'" + name + "' is given twice");
  return llvm::Error::success();
}

namespace {

class ScheduleParser {
public:
  llvm::Error parseLine(ArrayRef<StringRef> words, unsigned number) {
    if (!std::exchange(begun, true))
      return parseHeader(words);
    if (words[0] == "choose")
      return parseMethod(words.drop_front());
    if (words.size() == 1 && words[0] == "advisory") {
      file.advisory = true;
      return llvm::Error::success();
    }
    if (words[0] == "call" || words[0] == "step")
      return parseSection(words, number);
    if (words[0] == Schedule::keyword)
      return parseChoice<Schedule>(words, number);
    if (words[0] == Partition::keyword)
      return parseChoice<Partition>(words, number);
    return wrong("a line begins with choose, call, step, partition or launch, "
                 "and not with '" +
                 words[0] + "'");
  }

  ScheduleFile file;
  bool begun = false;

private:
  static llvm::Error parseHeader(ArrayRef<StringRef> words) {
    if (words.size() != 3 || words[0] != "phasec" || words[1] != "schedule")
      return wrong("a schedule file begins with 'phasec schedule " +
                   scheduleVersion + "'");
    if (words[2] != scheduleVersion)
      return wrong("this schedule has version " + words[2] +
                   ", and this phasec reads version " + scheduleVersion);
    return llvm::Error::success();
  }

  llvm::Error parseMethod(ArrayRef<StringRef> words) {
    using enum ScheduleFile::Method;
    if (std::exchange(chosen, true) || !file.sections.empty())
      return wrong("'choose' comes once, before any call or step");
    if (words.size() == 1 && (words[0] == "model" || words[0] == "heuristic"))
      file.method = words[0] == "model" ? Model : Rule;
    else if (words.size() == 2 && words[0] == "random" &&
             !words[1].getAsInteger(10, file.seed))
      file.method = Random;
    else
      return wrong("'choose' takes model, heuristic, or random and a seed");
    return llvm::Error::success();
  }

  llvm::Error parseSection(ArrayRef<StringRef> words, unsigned number) {
    if (words.size() != 4 || words[2] != "on")
      return wrong("expected '" + words[0] + " NAME on TARGET'");
    if (phasec::TargetInfo::find(words[3])
            .value_or(phasec::TargetInfo())
            .family() != words[3])
      return wrong("the target is cpu, or sm_75 or later, and not '" +
                   words[3] + "'");
    ScheduleFile::Section section{
        words[0] == "step", words[1].str(), words[3].str(), {}, number};
    if (!headings.insert(llvm::join(words, " ")).second)
      return wrong("there is already a section for this entry and target");
    file.sections.push_back(std::move(section));
    names.clear();
    return llvm::Error::success();
  }

  template <typename Choice>
  llvm::Error parseChoice(ArrayRef<StringRef> words, unsigned number) {
    if (file.sections.empty())
      return wrong("a " + words[0] +
                   " must follow a line such as 'step fit on sm_90'");
    if (words.size() < 2 || words[1].contains('='))
      return wrong("the name of the " + words[0] + " is missing");
    if (!names.emplace(words[0], words[1]).second)
      return wrong("the " + words[0] + " '" + words[1] + "' is given twice");
    ScheduleFile::Line &line = file.sections.back().lines.emplace_back(
        ScheduleFile::Line{Choice::keyword, words[1].str(), {}, number});
    for (StringRef word : words.drop_front(2))
      if (llvm::Error error = parseValue<Choice>(word, line))
        return error;
    return llvm::Error::success();
  }

  bool chosen = false;
  std::set<std::string> headings;
  /// Of the latest section's lines.
  std::set<std::pair<StringRef, StringRef>> names;
};

} // namespace

llvm::Expected<ScheduleFile> ScheduleFile::parse(StringRef path,
                                                 StringRef text) {
  ScheduleParser parser;
  unsigned number = 0;
  text.consume_front("\xEF\xBB\xBF");
  for (StringRef line : llvm::split(text, '\n')) {
    ++number;
    llvm::SmallVector<StringRef> words;
    llvm::SplitString(line.split("//").first, words);
    if (words.empty())
      continue;
    if (llvm::Error error = parser.parseLine(words, number))
      return wrong(path + ":" + Twine(number) +
                   ": error: " + toString(std::move(error)) + "\n");
  }
  if (!parser.begun)
    return wrong(path + ": error: the schedule file is empty\n");
  return std::move(parser.file);
}

template <typename Choice>
static std::string printValues(const ScheduleFile::Line &line) {
  std::string text;
  for (auto [name, member, isFlag] : Choice::members())
    if (auto given = line.values.find(name); given != line.values.end())
      text += " " + name.str() + "=" +
              (isFlag ? llvm::toStringRef(given->second != 0).str()
                      : llvm::itostr(given->second));
  return text;
}

std::string ScheduleFile::print() const {
  std::string text = ("phasec schedule " + scheduleVersion + "\n").str();
  if (advisory)
    text += "advisory\n";
  if (method == Method::Rule)
    text += "choose heuristic\n";
  else if (method == Method::Random)
    text += "choose random " + llvm::utostr(seed) + "\n";
  for (const Section &section : sections) {
    text += (section.isStep ? "\nstep " : "\ncall ") + section.entry + " on " +
            section.target + "\n";
    for (const Line &line : section.lines)
      text +=
          line.keyword.str() + " " + line.name +
          (line.keyword == Schedule::keyword ? printValues<Schedule>(line)
                                             : printValues<Partition>(line)) +
          "\n";
  }
  return text;
}

void ScheduleFile::put(Section section) {
  std::erase_if(sections,
                [&](const Section &other) { return coincide(section, other); });
  sections.push_back(std::move(section));
}
