// The weight gradient of a stored layer, as one matrix product over the items.

#ifndef PHASEC_CONVERSION_GPU_CHUNKS_OUTERSUM_H
#define PHASEC_CONVERSION_GPU_CHUNKS_OUTERSUM_H

#include "../Warp.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

namespace phasec::conversion {

/// Emits all of a block's part in it. `shared` has the schedule's `staged`
/// bytes.
void emitOuterSum(IrBuilder &code, Warp &warp, tile::OuterSumOp op,
                  Value numItems, Value shared,
                  function_ref<Value(Value handle)> pointerOf);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_CHUNKS_OUTERSUM_H
