// Where a correct program will be slow, and what its author can do about it.

#ifndef PHASEC_PIPELINE_REMARKS_H
#define PHASEC_PIPELINE_REMARKS_H

#include "phasec/Frontend/Request.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::pipeline {

struct Scheduled;

struct Remark {
  enum class Kind : uint8_t {
    /// A product does not run on the matrix units.
    ScalarProduct,
    /// A loop's samples are not densely packed.
    NotCompacted,
    /// A launch needs more registers than its threads have.
    LikelySpill,
    /// A step runs its launches several times.
    MicroBatches
  };

  /// The innermost place in the user's own files, or else in the library. Lines
  /// and columns count from 1, and columns in bytes.
  std::string path;
  unsigned line = 1, column = 1;
  Kind kind = Kind::ScalarProduct;
  /// What the compiler did, and what to write instead.
  std::string message, advice;

  auto operator<=>(const Remark &) const = default;
};

/// Such as "scalar-product".
llvm::StringRef nameOf(Remark::Kind kind);

/// The remarks on a request's entries, in the order of their places. Makes no
/// machine code, and needs no device.
llvm::Expected<std::vector<Remark>>
findRemarks(const frontend::Request &request, const TargetInfo &machine);

/// The same, for a request that is already scheduled.
llvm::Expected<std::vector<Remark>>
findRemarks(const frontend::Request &request, Scheduled &scheduled);

/// Such as "a.phase:3:5: remark: ... [scalar-product]", and a line of advice.
std::string toText(const Remark &remark);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_REMARKS_H
