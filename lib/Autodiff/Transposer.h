// Builds the transpose of one block's linear ops.

#ifndef PHASEC_LIB_AUTODIFF_TRANSPOSER_H
#define PHASEC_LIB_AUTODIFF_TRANSPOSER_H

#include "Cotangent.h"
#include "Usage.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::autodiff {

class Transposer {
public:
  /// Transposes `source` at the insertion point of `builder`. `copies` maps
  /// primal values to those that the transpose should use instead.
  Transposer(mlir::Block &source, const Dependence &linear, const Usage &usage,
             mlir::IRMapping &copies,
             const mlir::ImplicitLocOpBuilder &builder);

  /// A transposer of `inner`, a region of the current op, into the empty
  /// `target`. The source's primal ops are recomputed there.
  Transposer enter(mlir::Block &inner, mlir::Block &target);

  /// Transposes the linear ops that the cotangents given so far reach.
  void run();

  bool isLinear(mlir::Value value) const { return linear.contains(value); }

  /// How much of a product's result may go unused.
  phase::Unused unused(mlir::Operation *op) const { return usage.lookup(op); }

  /// What stands for a primal value in the transpose.
  mlir::Value primal(mlir::Value value);

  /// Adds to the cotangent of `value`, if that is linear.
  void add(mlir::Value value, mlir::Value term, Place place = {});
  void add(mlir::Value value, const Cotangent &terms);

  /// Removes the cotangent of `value`, to which nothing more will be added.
  Cotangent take(mlir::Value value);
  mlir::Value takeTotal(mlir::Value value);

  /// After `run`, the cotangents of the values that the source captures.
  auto takeRest() { return cotangents.takeVector(); }

  /// When a rule is called, this has the location of its op.
  mlir::ImplicitLocOpBuilder builder;

private:
  mlir::Block &source;
  const Dependence &linear;
  const Usage &usage;
  mlir::IRMapping &copies;
  /// Primal arithmetic that only linear ops use. It is computed where its first
  /// user is transposed, not kept from the forward pass.
  llvm::DenseSet<mlir::Operation *> coefficients;
  llvm::MapVector<mlir::Value, Cotangent> cotangents;
};

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_TRANSPOSER_H
