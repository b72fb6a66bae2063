// Measured times, as `tune --record` writes them and the cost model learns from
// them. docs/cost-model.md has the format.

#ifndef PHASEC_COSTMODEL_TIMINGS_H
#define PHASEC_COSTMODEL_TIMINGS_H

#include "phasec/CostModel/Space.h"

#include "llvm/Support/JSON.h"

namespace phasec::costmodel {

/// Some candidates of one launch, or of one kernel's partition.
template <typename Choice>
struct Timings {
  struct Row {
    Choice choice;
    double microseconds = 0;
    /// Of a GPU's thread, or the most in any launch of a partition; zero where
    /// no driver tells. Spills are in local memory.
    int64_t registers = 0, localBytes = 0;
  };

  std::string name;
  typename Choice::Facts facts;
  /// Of the call; zero in a step.
  int64_t items = 0;
  /// Not empty.
  std::vector<Row> rows;

  /// Without the members that say where and on what it was measured.
  llvm::json::Object toJson() const;
  /// A member of a choice that is absent has its default, and a fact is zero.
  static llvm::Expected<Timings> fromJson(const llvm::json::Object &object);
};

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_TIMINGS_H
