// The arrays of one block, in the layout of tensor cores.

#ifndef PHASEC_TRANSFORMS_LAYOUTS_H
#define PHASEC_TRANSFORMS_LAYOUTS_H

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace phasec::transforms {

/// Adds a version in fragments beside each plain array that is asked for. It
/// has one axis. The plain ops stay, for any who still need them.
class Layouts {
public:
  /// What an array follows from, and so how readily it comes in fragments.
  enum class Source : uint8_t { Lanes, Memory, Product };

  /// The kernel writes the tensors that are `written`.
  Layouts(mlir::Block &block, const llvm::DenseSet<phase::TensorOp> &written)
      : block(block), written(written) {}

  Source sourceOf(mlir::Value array);
  mlir::Value inFragments(mlir::Value array);
  /// Says that a product, or what follows one, gives an array as `laid`.
  void define(mlir::Value array, mlir::Value laid);

private:
  Source findSource(mlir::Value array);
  /// The read that an array is a run of, apart from widening and its unit.
  phase::GatherOp readOf(mlir::Value array) const;

  mlir::Value build(mlir::ImplicitLocOpBuilder &builder, mlir::Value array);
  /// Takes an array that has a `readOf`.
  mlir::Value read(mlir::ImplicitLocOpBuilder &builder, mlir::Value array,
                   int64_t first, int64_t size);
  /// Of a slice or a concatenation.
  mlir::Value splice(mlir::ImplicitLocOpBuilder &builder, mlir::Value array);

  mlir::Block &block;
  const llvm::DenseSet<phase::TensorOp> &written;
  llvm::DenseMap<mlir::Value, Source> sources;
  llvm::DenseMap<mlir::Value, mlir::Value> versions;
};

/// Whether a warp has to reach a block together anyway, as fragments need.
bool runsInStep(mlir::Block &block);

/// The type of an array's version in fragments.
mlir::RankedTensorType fragmentsLike(mlir::Value array);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_LAYOUTS_H
