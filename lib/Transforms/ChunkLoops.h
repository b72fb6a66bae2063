// Builds the loops that compute a kernel's roots a chunk at a time.

#ifndef PHASEC_TRANSFORMS_CHUNKLOOPS_H
#define PHASEC_TRANSFORMS_CHUNKLOOPS_H

#include "Layers.h"

namespace phasec::transforms {

/// All chunks have the narrowest width, until `setWidth` gives each loop its
/// own. The ops that they stand for stay in place, without users.
class ChunkLoops {
public:
  explicit ChunkLoops(const Layers &layers) : layers(layers) {}

  /// Makes one loop for roots of one size, just before `place`. Their inputs'
  /// other roots must have loops already.
  mlir::scf::ForOp add(llvm::ArrayRef<mlir::Operation *> roots,
                       mlir::Operation *place);

  /// Once the parts of a root all have their loops.
  void join(mlir::Operation *whole);

  /// Whether a new loop would compute this value, and not read it.
  bool wouldCompute(mlir::Value value);

  /// All of a root's array, from its buffer.
  mlir::Value loadWhole(mlir::OpBuilder &builder, mlir::Value array);

  static void setWidth(mlir::scf::ForOp loop, int64_t width);

private:
  class Body;

  bool isWorthKeeping(mlir::Value value);
  int64_t costOf(mlir::Value value);
  /// Adds the store of a value that has no buffer yet.
  mlir::Value bufferOf(mlir::Value value);

  const Layers &layers;
  llvm::DenseMap<mlir::Value, mlir::Value> buffers;
  /// The chunk of each value that a finished loop computes in full.
  llvm::DenseMap<mlir::Value, mlir::Value> computed;
  llvm::DenseMap<mlir::Value, int64_t> costs;
  /// What the loops so far have left of each root's sum, maximum or unit.
  llvm::DenseMap<mlir::Operation *, mlir::Value> scalars;
};

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_CHUNKLOOPS_H
