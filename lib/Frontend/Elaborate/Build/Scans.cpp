// Guards, which end a phase.scan early.

#include "Elaborate/Build/Scans.h"

using namespace phasec;
using namespace phasec::frontend;

bool Scans::hasWritten() {
  return builder.getBlock()
      ->walk([](phase::ScatterOp write) {
        return write.getCombine() == phase::Combine::Append
                   ? mlir::WalkResult::advance()
                   : mlir::WalkResult::interrupt();
      })
      .wasInterrupted();
}

void Scans::guard(const Value &condition) {
  if (!condition || condition.isAlways(true))
    return;
  if (hasWritten())
    reporter.error(Diag::IllegalWrite,
                   "a loop's condition cannot write a tensor");
  builder.emit<phase::GuardOp>(builder.toIr(*condition.get<Numeric>()));
}
