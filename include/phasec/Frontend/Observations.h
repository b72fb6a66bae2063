// What the names in a program's own files stood for while it was compiled. A
// place in a file is a pointer into its text.

#ifndef PHASEC_FRONTEND_OBSERVATIONS_H
#define PHASEC_FRONTEND_OBSERVATIONS_H

#include "llvm/ADT/DenseMap.h"

#include <string>
#include <vector>

namespace phasec::frontend {

/// Of one name at one place. A function is specialised at each call, so each
/// list has the distinct cases, up to a few.
struct Observation {
  /// Such as "f32[3]".
  std::vector<std::string> types;
  /// What was known at compile time.
  std::vector<std::string> values;
  /// Such as "(f32[3], bands: i32) -> f32[16]".
  std::vector<std::string> calls;
  /// The name of the function, struct or field that a call of it runs.
  std::vector<const char *> callees;

  // Of the name in `a.name`.
  /// The name of the struct or field of `a`, or the start of its module's text.
  std::vector<const char *> owners;
  /// The names and types of the members of `a`, if it lacks this one.
  std::vector<std::pair<std::string, std::string>> alternatives;
};

using Observations = llvm::DenseMap<const char *, Observation>;

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_OBSERVATIONS_H
