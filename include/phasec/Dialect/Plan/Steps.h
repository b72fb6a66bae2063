// Editing the steps of a program.

#ifndef PHASEC_DIALECT_PLAN_STEPS_H
#define PHASEC_DIALECT_PLAN_STEPS_H

#include "phasec/Dialect/Plan/Ops.h"

namespace phasec::plan {

/// The steps that launch a kernel, in all programs.
inline llvm::SmallVector<LaunchOp> launchesOf(tile::KernelOp kernel) {
  llvm::SmallVector<LaunchOp> launches;
  for (auto program : kernel->getBlock()->getOps<ProgramOp>())
    for (auto launch : program.getOps<LaunchOp>())
      if (launch.getKernel() == kernel.getSymName())
        launches.push_back(launch);
  return launches;
}

/// Before `count` steps are put beside `launch`: has the `plan.repeat` that
/// takes it again take those too.
inline void repeatWith(LaunchOp launch, int64_t count) {
  int64_t distance = 0;
  for (mlir::Operation *step = launch; step; step = step->getNextNode()) {
    distance += mlir::isa<LaunchOp, ClearOp>(step);
    if (auto repeat = mlir::dyn_cast<RepeatOp>(step);
        repeat && std::cmp_less_equal(distance, repeat.getSteps()))
      repeat.setSteps(repeat.getSteps() + count);
  }
}

} // namespace phasec::plan

#endif // PHASEC_DIALECT_PLAN_STEPS_H
