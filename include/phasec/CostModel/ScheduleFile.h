// Choices as text: what `--schedule` reads, and `explain` and `tune` write.

#ifndef PHASEC_COSTMODEL_SCHEDULEFILE_H
#define PHASEC_COSTMODEL_SCHEDULEFILE_H

#include "phasec/CostModel/Space.h"

#include "llvm/Support/Error.h"

#include <map>

namespace phasec::costmodel {

struct ScheduleFile {
  /// How all that the file does not give is chosen.
  enum class Method : uint8_t { Model, Rule, Random };

  /// A `partition` or a `launch`.
  struct Line {
    llvm::StringRef keyword;
    std::string name;
    /// A member that is absent has the heuristic's value.
    std::map<std::string, int64_t, std::less<>> values;
    unsigned number = 0;
  };

  /// The choices for one entry on one target.
  struct Section {
    /// Whether it is a whole training step, and not a call.
    bool isStep = false;
    std::string entry, target;
    std::vector<Line> lines;
    unsigned number = 0;

    template <typename Choice>
    void add(llvm::StringRef name, const Choice &choice) {
      Line &line = lines.emplace_back(Choice::keyword, name.str());
      for (auto member : Choice::members())
        line.values[member.name.str()] = choice.*member.value;
    }
  };

  /// An error's message names the path and the line.
  static llvm::Expected<ScheduleFile> parse(llvm::StringRef path,
                                            llvm::StringRef text);
  std::string print() const;
  /// Adds a section, in place of any for the same entry and target.
  void put(Section section);

  Method method = Method::Model;
  uint32_t seed = 0;
  /// Whether a line that does not fit the program is passed over.
  bool advisory = false;
  std::vector<Section> sections;
};

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_SCHEDULEFILE_H
