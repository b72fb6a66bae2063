// What each value of a ray loop has to wait for.

#ifndef PHASEC_SCHEDULE_TIERS_H
#define PHASEC_SCHEDULE_TIERS_H

#include "FlatBlock.h"
#include "PathCondition.h"

namespace phasec::schedule {

/// The earliest of a split loop's three parts in which a value can be known.
/// `Generate` needs no heavy op, `Evaluate` only those of its own iteration,
/// and `Accumulate` those of earlier ones.
enum class Tier : uint8_t { Generate, Evaluate, Accumulate };

/// Opens branches in the scan, so it is meant for a copy.
class Tiers {
public:
  explicit Tiers(phase::ScanOp scan);

  /// Whether a branch is opened, if it has no writes: it holds heavy ops, or
  /// only skips the rest of a last iteration.
  static bool opens(mlir::scf::IfOp branch, const PathCondition &path);

  Tier of(mlir::Value value) const { return tiers.lookup(value); }
  /// Only data decide an op's tier.
  Tier of(mlir::Operation *op) const;

  /// The results of the heavy ops that wait for no earlier iteration's.
  llvm::SmallVector<mlir::Value> findHeavyResults() const;

  /// Takes from each op the predicates that are known later than its operands.
  void speculate();

  /// Leaves all carried values but these to accumulate.
  void generateOnly(llvm::ArrayRef<mlir::Value> carried);

  /// Adds to a part the carried values that it or `wanted` need.
  void carryNeeded(FlatBlock::Part &part,
                   llvm::ArrayRef<mlir::Value> wanted) const;

  phase::ScanOp getScan() const { return scan; }
  const FlatBlock &getFlat() const { return flat; }
  const PathCondition &getPath() const { return path; }

private:
  void propagate();

  phase::ScanOp scan;
  FlatBlock flat;
  PathCondition path;
  /// A value that is absent is known from the start.
  llvm::DenseMap<mlir::Value, Tier> tiers;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_TIERS_H
