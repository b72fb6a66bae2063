// What is known of an iteration, given that the scan goes on after it.

#ifndef PHASEC_SCHEDULE_CONTINUATION_H
#define PHASEC_SCHEDULE_CONTINUATION_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// A `break` clears a carried flag that the next iteration guards on, and skips
/// the rest of the body. So a `t += dt` after it seems to depend on whatever
/// decided the break. But an iteration that is followed by another did not
/// break.
class Continuation {
public:
  explicit Continuation(phase::ScanOp scan);

  /// A condition's value in such an iteration.
  std::optional<bool> truthOf(mlir::Value condition) const;

  /// What such an iteration passes on in place of a carried value.
  mlir::Value nextOf(mlir::Value carried) const;

private:
  void learnFromGuard(mlir::Value condition, bool truth);
  void learn(mlir::Value condition, bool truth);

  mlir::Operation *yield;
  llvm::DenseMap<mlir::Value, bool> facts;
  /// The carried values that guards test.
  llvm::DenseSet<mlir::Value> flags;
};

struct Choice {
  mlir::Value condition, ifTrue, ifFalse;
};

/// The parts of a select, or of one result of a branch.
std::optional<Choice> asChoice(mlir::Value value);

/// The place of a carried value among a scan's inits, yields and results.
inline unsigned positionOf(mlir::Value carried) {
  return llvm::cast<mlir::BlockArgument>(carried).getArgNumber() - 1;
}

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_CONTINUATION_H
