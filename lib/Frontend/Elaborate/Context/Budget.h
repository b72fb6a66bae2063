// Keeps an evaluation from going on too long or too deeply.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_BUDGET_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_BUDGET_H

#include <cstdint>
#include <optional>

namespace phasec::frontend {

class Reporter;

class Budget {
public:
  explicit Budget(Reporter &reporter) : reporter(reporter) {}

  /// Takes steps. False if evaluation must not go on.
  bool spend(int64_t steps);
  /// Takes steps, and leaves it to the next `spend` to notice.
  void charge(int64_t steps) { stepsLeft -= steps; }
  /// Whether the evaluation may nest as deeply as `nesting` now is.
  bool mayNest();
  bool isHalted() const { return isExhausted || isAbandoned; }

  /// An attempt to fold a loop is abandoned at its first op or error.
  bool isFolding() const { return foldingUntil.has_value(); }
  void abandonFolding() { isAbandoned |= isFolding(); }

  /// About a second's work. An expression is one step.
  int64_t stepsLeft = 2'000'000;
  unsigned nesting = 0;
  bool isExhausted = false;

  /// Of the attempt to fold: where `stepsLeft` ends it, and how it has ended.
  std::optional<int64_t> foldingUntil;
  bool isAbandoned = false, hasRunOutOfSteps = false;

private:
  Reporter &reporter;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_BUDGET_H
