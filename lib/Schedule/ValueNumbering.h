// Finds the values that two maps both compute.

#ifndef PHASEC_SCHEDULE_VALUENUMBERING_H
#define PHASEC_SCHEDULE_VALUENUMBERING_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::schedule {

/// Two values are numbering if equal ops compute them from the maps' indices
/// and from the same values outside.
class ValueNumbering {
public:
  ValueNumbering(phase::MapOp first, phase::MapOp second);

  /// The first map's original of a value of the second; null if it has none.
  mlir::Value find(mlir::Value value);

private:
  bool match(mlir::Value first, mlir::Value second);
  bool match(mlir::Block &first, mlir::Block &second);
  bool match(mlir::Operation *first, mlir::Operation *second);

  mlir::Block *firstBody;
  llvm::DenseSet<std::pair<mlir::Value, mlir::Value>> arguments;
  llvm::DenseMap<std::pair<mlir::Operation *, mlir::Operation *>, bool> known;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_VALUENUMBERING_H
