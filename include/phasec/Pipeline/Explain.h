// What the compiler makes of a program, in terms of its source.

#ifndef PHASEC_PIPELINE_EXPLAIN_H
#define PHASEC_PIPELINE_EXPLAIN_H

#include "phasec/CostModel/Chooser.h"
#include "phasec/Frontend/Request.h"
#include "phasec/Pipeline/Remarks.h"
#include "phasec/Runtime/Plan.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::pipeline {

/// The innermost place in the user's own files, or else in the library.
struct SourceLine {
  std::string path;
  unsigned line = 0;

  auto operator<=>(const SourceLine &) const = default;
};

/// Something that a launch does for one line.
struct Activity {
  enum class Kind : uint8_t { Computes, Recomputes, Stores };
  SourceLine source;
  Kind kind = Kind::Computes;
  /// Such as "products with" and the tensor's name.
  std::string what, tensor;

  auto operator<=>(const Activity &) const = default;
};

struct LaunchExplanation {
  SourceLine source;
  /// Why it is a launch of its own.
  std::string reason;
  /// In the order of their lines.
  std::vector<Activity> activities;
};

struct Explanation {
  runtime::Plan plan;
  costmodel::Chooser chooser;
  /// One for each of the plan's kernels, and of the chooser's schedules.
  std::vector<LaunchExplanation> launches;
  std::vector<Remark> remarks;
};

/// Makes no machine code, and needs no device.
llvm::Expected<Explanation> explain(const frontend::Request &request,
                                    const TargetInfo &machine);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_EXPLAIN_H
