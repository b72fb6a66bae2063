// The vectors that all items of a block-tiled kernel read, such as biases.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_SHAREDVECTORS_H
#define PHASEC_CONVERSION_GPU_CHUNKS_SHAREDVECTORS_H

#include "../../Constants.h"
#include "../Fragments/Columns.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::conversion {

/// The items' rows soon push them out of the first-level cache, and a product's
/// sums would wait for them. So they get the shared memory that is left over.
class SharedVectors {
public:
  /// Emits the copies into `shared`, which has the `bytes` that `bytesFor`
  /// gives.
  SharedVectors(IrBuilder &code, Warp &warp, tile::KernelOp kernel,
                Constants &constants, Value shared, int64_t bytes,
                function_ref<Value(Value table)> pointerOf);

  static int64_t bytesFor(tile::KernelOp kernel, int64_t room);

  struct Vector {
    Value start;
    /// The elements that can be read.
    int64_t size = 0;
  };
  /// Nothing if it is not in shared memory.
  std::optional<Vector> of(tile::ReadOp op) const;
  /// In shared memory, or else in global memory.
  Vector of(tile::LookupOp op);

private:
  Constants &constants;
  /// By a tensor's name, or by a constant's elements.
  llvm::DenseMap<mlir::Attribute, Vector> copies;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_SHAREDVECTORS_H
