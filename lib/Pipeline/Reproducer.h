// Keeps what it takes to run a pass again, in case that pass is at fault.

#ifndef PHASEC_LIB_PIPELINE_REPRODUCER_H
#define PHASEC_LIB_PIPELINE_REPRODUCER_H

#include "phasec/Pipeline/Passes.h"

namespace phasec::pipeline {

class Reproducer {
public:
  /// Must outlive the run of `passes`. It verifies the IR in their place.
  Reproducer(mlir::PassManager &passes, AfterPass afterPass);

  /// Whether the last pass left invalid IR. One that rejects a program fails
  /// by itself.
  bool foundBrokenIr() const { return isBroken; }

  /// Saves the last pass that began, with its input, in a temporary file. Gives
  /// a sentence that tells a user so.
  std::string write() const;

private:
  class Observer;

  AfterPass afterPass;
  bool isBroken = false;
  /// The passes that have begun since `input`, and the name of the last.
  std::string pipeline, last;
  mlir::OwningOpRef<mlir::Operation *> input;
};

} // namespace phasec::pipeline

#endif // PHASEC_LIB_PIPELINE_REPRODUCER_H
