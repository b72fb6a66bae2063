// The order of the passes that give loops one form.

#include "phasec/Schedule/Passes.h"

#include "mlir/Pass/PassManager.h"

void phasec::schedule::addLoopPasses(mlir::OpPassManager &passes, bool isGpu) {
  // First, so that what counts as a sample follows from the source alone.
  passes.addPass(createMarkLoops());
  // It compares loops, which is easiest as they were written.
  passes.addPass(createBundleRays());
  passes.addPass(createCompactLoops());
  // A CPU has no lanes to share a sum among.
  if (isGpu)
    passes.addPass(createBlendRows());
}
