// Decides which launch runs each top-level op of a kernel.

#ifndef PHASEC_SCHEDULE_FLATTEN_STAGES_H
#define PHASEC_SCHEDULE_FLATTEN_STAGES_H

#include "Layouts.h"

namespace phasec::schedule {

/// What one launch does.
struct Stage {
  /// The map whose iterations it runs; null for a launch over items.
  phase::MapOp samples;
  /// A launch over items first finds its offsets in these packed layouts,
  llvm::SmallVector<const Layout *> places;
  /// then runs these ops,
  llvm::SmallVector<mlir::Operation *> ops;
  /// and then hands in its counts for these.
  llvm::SmallVector<const Layout *> counts;
};

/// A sample map is a stage of its own. Every other op goes in the first stage
/// over items that has its inputs, so that there are few stages.
class Stages {
public:
  Stages(phase::KernelOp kernel, const Layouts &layouts);

  llvm::ArrayRef<Stage> getAll() const { return stages; }

  /// The stage that runs a top-level op. Nothing if the op is so cheap that
  /// each stage that needs it repeats it.
  std::optional<unsigned> of(mlir::Operation *op) const;

  /// The stage that stores what a later one exchanges.
  unsigned sourceOf(plan::ExchangeOp exchange) const {
    return sources.at(exchange);
  }

private:
  void findRepeatedOps(phase::KernelOp kernel);
  bool readsWrittenTensor(mlir::Operation *op) const;
  unsigned firstStageWith(mlir::Value value) const;
  unsigned itemStageFrom(unsigned first);
  unsigned place(const Layout &layout);
  void assign(mlir::Operation *op);

  const Layouts &layouts;
  llvm::SmallVector<Stage, 0> stages;
  llvm::DenseMap<mlir::Operation *, unsigned> stageOfOp, sources;
  llvm::DenseMap<const Layout *, unsigned> stageOfLayout;
  llvm::DenseSet<mlir::Operation *> repeated;
  llvm::DenseSet<phase::TensorOp> written;
  /// The first stage that the next write may be in.
  unsigned writeFloor = 0;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_STAGES_H
