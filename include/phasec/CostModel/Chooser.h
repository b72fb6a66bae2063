// Makes the choices of one compilation, and remembers them.

#ifndef PHASEC_COSTMODEL_CHOOSER_H
#define PHASEC_COSTMODEL_CHOOSER_H

#include "phasec/CostModel/ScheduleFile.h"

namespace phasec::costmodel {

enum class Origin : uint8_t { File, Advice, Model, Rule, Random };

template <typename Choice>
struct Decision {
  /// The program, and its kernel or launch.
  std::string entry, name;
  typename Choice::Facts facts;
  Choice choice;
  Origin origin = Origin::Rule;
  /// Where the file gives it; zero if it does not.
  unsigned line = 0;
};

class Chooser {
public:
  /// By heuristic alone.
  explicit Chooser(const TargetInfo &target) : target(target) {}
  /// `entries` says of each program whether it is a step. Any other program,
  /// such as the one that initialises, follows the heuristic.
  Chooser(const TargetInfo &target, std::map<std::string, bool> entries,
          const ScheduleFile &file, std::string path);

  /// For `Schedule` and `Partition`. The result lasts until the next call.
  template <typename Choice>
  const Decision<Choice> &choose(llvm::StringRef entry, llvm::StringRef name,
                                 const typename Choice::Facts &facts);

  /// Fails if the file gives a choice that nothing asked for.
  llvm::Error checkAllUsed() const;

  /// All that was chosen for an entry, for a file that replays it.
  ScheduleFile::Section sectionOf(const std::string &entry) const;

  TargetInfo target;
  /// Of the schedule file.
  std::string path;
  std::vector<Decision<Partition>> partitions;
  std::vector<Decision<Schedule>> schedules;

private:
  std::map<std::string, bool> entries;
  /// Only the sections that apply, and in them the lines not yet used.
  ScheduleFile file;
};

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_CHOOSER_H
