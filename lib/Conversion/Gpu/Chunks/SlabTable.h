// The order in which a block-tiled kernel needs its weights.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_SLABTABLE_H
#define PHASEC_CONVERSION_GPU_CHUNKS_SLABTABLE_H

#include "../WeightRing.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::conversion {

/// A table in shared memory lists the chunks of weights that a round of items
/// multiplies by. So a ring's copies run ahead across loops and rounds.
class SlabTable {
public:
  /// Zero if no product, or one in a branch or a loop of the source.
  static int64_t sharedBytes(tile::KernelOp kernel);

  /// Writes the table, which a block barrier must follow. `pitchOf` gives the
  /// bytes that a product's slab has of each tile of outputs.
  SlabTable(IrBuilder &code, Warp &warp, tile::KernelOp kernel, Value shared,
            function_ref<Value(Value table)> pointerOf,
            function_ref<int64_t(tile::MatmulOp)> pitchOf);

  void fillNext(WeightRing &ring);

private:
  Value fieldOf(Value entry, int64_t offset);
  void describe(tile::MatmulOp product, Value weights, int64_t pitch,
                Value trip, Value entry);

  IrBuilder &code;
  Value shared;
  int64_t warps, entries, mostTiles = 0;
  /// Whether every product's inputs fill its last slab.
  bool areWhole = true;
  /// Variables: the next entry, and the offset within its tiles.
  Value cursor, within;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_SLABTABLE_H
