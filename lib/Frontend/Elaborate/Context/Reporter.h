// Collects a program's errors, each with the calls that led to it.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_REPORTER_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_REPORTER_H

#include "Elaborate/Context/Budget.h"
#include "Elaborate/Context/CallStack.h"

namespace phasec::frontend {

class Reporter {
public:
  Reporter(const CallStack &calls, Budget &budget, bool isLenient)
      : calls(calls), budget(budget), isLenient(isLenient) {}

  Poison error(Diag kind, const Twine &message);
  Poison errorAt(SourceLoc loc, Diag kind, const Twine &message);
  /// An error that the first edition lets pass. Returns whether it is one.
  bool refuse(Diag kind, const Twine &message);
  Poison mismatch(const Twine &expected, const Value &found);

  Diagnostics diagnostics;

private:
  const CallStack &calls;
  Budget &budget;
  bool isLenient;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_REPORTER_H
