// What can be block-tiled.

#ifndef PHASEC_TRANSFORMS_TILING_H
#define PHASEC_TRANSFORMS_TILING_H

#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::transforms {

using tile::narrowestTiled;
using tile::widestChunk;

/// The module's kernels whose schedules have `columns`.
llvm::SmallVector<tile::KernelOp> tiledKernels(mlir::ModuleOp module);

/// Gives a kernel that is about to be block-tiled *copiers*, if they would pay:
/// further warps that do nothing but bring its weights.
void chooseCopiers(tile::KernelOp kernel, const TargetInfo &machine);
int64_t countCopiers(tile::KernelOp kernel);

/// What each thread of such a kernel has, with those warps beside it.
int64_t countRegisters(tile::KernelOp kernel, const TargetInfo &machine);

/// The shared memory for all the weights of a product's chunk.
int64_t bytesOfWeights(tile::MatmulOp product);

/// Whether two products of one loop multiply by the same weights.
bool haveSameWeights(tile::MatmulOp a, tile::MatmulOp b);

/// Whether the product before it has left all its weights in shared memory, as
/// a value's product does for those of its derivatives.
bool reusesWeights(tile::MatmulOp product);

/// Whether all that a kernel does can become `tile.outer_sum`.
bool onlySumsStoredLayers(tile::KernelOp kernel);

/// The most elements of wide arrays that a chain in registers would keep while
/// it runs a product, besides that product's own.
int64_t countWaitingElements(tile::KernelOp kernel);

/// The longest array that a loop over chunks would sum or write.
int64_t findWidestRow(tile::KernelOp kernel);

/// About the instructions that such a chain's wide arrays would become.
int64_t countWideInstructions(tile::KernelOp kernel);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_TILING_H
