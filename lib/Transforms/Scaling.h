// The arrays of one block as multiples of units, with bounds on their sizes.

#ifndef PHASEC_TRANSFORMS_SCALING_H
#define PHASEC_TRANSFORMS_SCALING_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::transforms {

/// An array is `elements * unit`.
struct Scaled {
  mlir::Value elements, unit;
  /// If known, the elements are below 2^top.
  std::optional<int64_t> top;
  /// The products since the array's size was measured. The bound assumes the
  /// worst of each, so the elements sink further below it.
  int64_t products = 0;
  /// A bias that is below 2^top in this unit too.
  mlir::Value covered;
  /// Whether a ReLU or a mask may have left only zeros.
  bool mayBeDead = false;
  /// If the unit is zero wherever a layer is dead, that layer's `source`.
  mlir::Value diesWith;
  /// The unit of what it follows from, through products and ReLUs alone.
  mlir::Value source;
};

/// A unit commutes with products and ReLUs, and their results are bounded
/// by their operands. So most layers need neither be measured nor be scaled.
class Scaling {
public:
  /// New ops go where `builder` is, which may only move down the block.
  Scaling(mlir::ImplicitLocOpBuilder &builder, mlir::Block &block)
      : builder(builder), block(block) {}

  /// The array with elements that can be rounded to `f16`, below 2^`top`. With
  /// `isRoomy`, the same will hold of a product of it. Later calls give the
  /// same.
  Scaled narrowed(mlir::Value array, int64_t top, bool isRoomy);

  /// For where a large unit would swamp others: a narrowed array, with a
  /// unit of zero where a ReLU has left only zeros. `other` is the sum's
  /// rows.
  Scaled weighed(mlir::Value array, const Scaled *other);

  /// Has a product take `input`, which is the narrowed `array`, and multiplies
  /// its result by the unit.
  void multiply(tile::MmaOp product, mlir::Value array, const Scaled &input);

  /// What has the same signs as `array` and is computed anyway; else null.
  mlir::Value signsOf(mlir::Value array) const;

  /// Whether a product's result may become an operand without being measured.
  static bool isCarriedOn(mlir::Value result);

private:
  /// Nothing if no unit comes with the array.
  std::optional<Scaled> find(mlir::Value array);
  std::optional<Scaled> derive(mlir::Operation *op);
  std::optional<Scaled> deriveHomogeneous(mlir::Operation *op);
  std::optional<Scaled> deriveSum(mlir::Operation *op);
  std::optional<Scaled> deriveConcat(phase::ConcatOp op);
  mlir::Value unitFor(mlir::Value bias, int64_t top);
  mlir::Value ratioOf(mlir::Value unit, mlir::Value larger);
  Scaled measure(mlir::Value array, const std::optional<Scaled> &known);
  mlir::Value times(mlir::Value unit, int64_t exponent);
  mlir::Value cloneWith(mlir::Operation *op, mlir::ValueRange operands);

  mlir::ImplicitLocOpBuilder &builder;
  mlir::Block &block;
  llvm::DenseMap<mlir::Value, std::optional<Scaled>> found;
  llvm::DenseMap<mlir::Value, Scaled> rounded;
  /// For a rounded array, 0 if it is all zeros and else 1.
  llvm::DenseMap<mlir::Value, mlir::Value> liveness;
};

/// Whether a value was read as `f16`, and only widened.
bool isStoredHalf(mlir::Value value);

/// Whether an op compares its first operand with zero.
bool isSignTest(mlir::Operation *op);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_SCALING_H
