// What is known of an iteration, given that the scan goes on after it.

#ifndef PHASEC_SCHEDULE_PATHCONDITION_H
#define PHASEC_SCHEDULE_PATHCONDITION_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// A `break` clears a carried flag that the next iteration guards on, and skips
/// the rest of the body. So a `t += dt` after it seems to depend on whatever
/// decided the break. But an iteration that is followed by another did not
/// break.
class PathCondition {
public:
  explicit PathCondition(phase::ScanOp scan);

  /// A condition's value in such an iteration.
  std::optional<bool> truthOf(mlir::Value condition) const;

  /// What such an iteration passes on in place of a carried value.
  mlir::Value nextOf(mlir::Value carried) const;

private:
  void learnFromGuard(mlir::Value condition, bool truth);

  mlir::Operation *yield;
  llvm::DenseMap<mlir::Value, bool> known;
  /// The carried values that guards test.
  llvm::DenseSet<mlir::Value> flags;
};

struct Choice {
  mlir::Value condition, ifTrue, ifFalse;
};

/// The parts of a select, or of one result of a branch.
std::optional<Choice> asChoice(mlir::Value value);

/// The condition that this one is the opposite of, if any.
mlir::Value negatedBy(mlir::Value condition);

/// If a condition has this truth exactly when some others have certain truths,
/// calls `imply` for each of those.
void forEachImplied(mlir::Value condition, bool truth,
                    llvm::function_ref<void(mlir::Value, bool)> imply);

/// The conditions whose truths follow from this one's, itself included.
llvm::DenseMap<mlir::Value, bool> findImplied(mlir::Value condition,
                                              bool truth);

/// The place of a carried value among a scan's inits, yields and results.
inline unsigned positionOf(mlir::Value carried) {
  return llvm::cast<mlir::BlockArgument>(carried).getArgNumber() - 1;
}

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_PATHCONDITION_H
