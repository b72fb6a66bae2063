// Ops that compare a program's custom rules with finite differences as it runs.

#ifndef PHASEC_LIB_VERIFY_RULEPROBES_H
#define PHASEC_LIB_VERIFY_RULEPROBES_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::verify {

/// The relative difference that a slope may have from a finite difference.
inline constexpr double slopeTolerance = 1e-3;

/// A tensor in which a kernel records how one result of a rule fared.
struct Probe {
  /// Each has the result's shape. Whether it ran, and then for one wrong case:
  /// the wrong elements, the rule's tangent and the finite difference.
  enum Row : uint8_t { Ran, Wrong, Claimed, Measured, NumRows };

  phase::TensorOp tensor;
  mlir::Location rule;
  unsigned argument, result;
  /// Whether it is of the rule's own derivative.
  bool isSecond;
};

/// For a module whose derivatives have not been expanded, and which must be
/// run in f64.
std::vector<Probe> addProbes(mlir::ModuleOp module);

} // namespace phasec::verify

#endif // PHASEC_LIB_VERIFY_RULEPROBES_H
