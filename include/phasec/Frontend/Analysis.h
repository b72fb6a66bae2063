// All that the front end can find out about a program, whatever errors it has.

#ifndef PHASEC_FRONTEND_ANALYSIS_H
#define PHASEC_FRONTEND_ANALYSIS_H

#include "phasec/Frontend/Findings.h"
#include "phasec/Frontend/Index.h"

namespace phasec::frontend {

/// Its parts point into its own copy of the text, so it stays where it is made.
class Analysis {
public:
  /// Compiles every kernel and train block, whatever the request's entries are.
  explicit Analysis(Request given);
  Analysis(const Analysis &) = delete;

  const Request request;
  Observations observations;
  /// The errors, and then the warnings of `warnOfUnknownNames`.
  Findings findings;
  const Index index;
};

/// Warns of each name that nothing declares. One in code that is compiled is an
/// error too, which `errors` may hold already.
Findings warnOfUnknownNames(const Index &index, const Findings &errors);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ANALYSIS_H
