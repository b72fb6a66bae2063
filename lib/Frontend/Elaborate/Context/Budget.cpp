// Keeps an evaluation from going on too long or too deeply.

#include "Elaborate/Context/Budget.h"

#include "Elaborate/Context/Reporter.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr unsigned maxNesting = 4096;

bool Budget::spend(int64_t steps) {
  stepsLeft -= steps;
  if (foldingUntil) {
    hasRunOutOfSteps |= !isAbandoned && stepsLeft < *foldingUntil;
    isAbandoned |= hasRunOutOfSteps;
  } else if (stepsLeft < 0 && !isExhausted) {
    if (reporter.diagnostics.empty())
      reporter.error(
          Diag::Runaway,
          "compiling this takes too many steps; a loop or a recursion that "
          "runs at compile time may never end");
    isExhausted = true;
  }
  return !isHalted();
}

bool Budget::mayNest() {
  if (nesting > maxNesting) {
    reporter.error(Diag::TooDeep,
                   "calls, expressions and branches are nested more than " +
                       Twine(maxNesting) + " levels deep here");
    isExhausted = !foldingUntil;
  }
  return spend(1);
}
