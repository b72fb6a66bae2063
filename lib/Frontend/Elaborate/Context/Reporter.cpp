// Collects a program's errors, each with the calls that led to it.

#include "Elaborate/Context/Reporter.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr int64_t stepsPerError = 1000;

Poison Reporter::error(Diag kind, const Twine &message) {
  return errorAt(calls.here, kind, message);
}

Poison Reporter::errorAt(SourceLoc loc, Diag kind, const Twine &message) {
  if (budget.isHalted())
    return {};
  Trace trace = calls.trace();
  trace.front() = loc;
  diagnostics.push_back({kind, std::move(trace), message.str()});
  budget.abandonFolding();
  budget.charge(stepsPerError);
  return {};
}

bool Reporter::refuse(Diag kind, const Twine &message) {
  if (!isLenient)
    error(kind, message);
  return !isLenient;
}

Poison Reporter::mismatch(const Twine &expected, const Value &found) {
  if (!found)
    return {};
  return error(Diag::TypeMismatch,
               "expected " + expected + ", found " + describe(found));
}
