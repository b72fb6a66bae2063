// Which block-tiled kernels have warps that only bring their weights.

#include "phasec/Transforms/Tiling.h"

#include "phasec/Analysis/BlockSums.h"
#include "phasec/Dialect/Tile/Segments.h"

using namespace mlir;
using namespace phasec;

static constexpr llvm::StringLiteral copiersName = "copiers";

/// Warps get their registers in groups of so many. One more group on a
/// multiprocessor keeps up with its tensor cores.
static constexpr int64_t warpsOfCopiers = 4;

/// For a chunk's sums and a product's inputs.
static constexpr int64_t fewestRegistersBesideCopiers = 160;

static int64_t shareBeside(int64_t copiers, tile::ScheduleAttr schedule,
                           const TargetInfo &machine) {
  return machine.shareOfRegisters((schedule.getWarps() + copiers) *
                                  schedule.getBlocks());
}

void transforms::chooseCopiers(tile::KernelOp kernel,
                               const TargetInfo &machine) {
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  if (!schedule.getWarpgroups() || schedule.getPasses() > 1 ||
      schedule.getBlocks() > 2 || kernel->hasAttr(tile::segmentsName))
    return;
  // They must know the order of the products. A sum over the block needs all
  // registers, and has barriers anyway.
  bool isStraight = true, sharesWeights = false;
  DenseSet<phase::TensorOp> matrices;
  kernel.walk([&](Operation *op) {
    isStraight &= !analysis::isSharedGradient(op);
    if (auto product = dyn_cast<tile::MmaOp>(op)) {
      isStraight &= op->getParentOp() == kernel;
      sharesWeights |=
          !matrices.insert(phase::tensorOf(product.getMatrix())).second;
    }
  });
  // A value and its derivatives need many registers, and few copies.
  int64_t copiers = warpsOfCopiers / schedule.getBlocks();
  if (isStraight && !matrices.empty() &&
      shareBeside(copiers, schedule, machine) >=
          (sharesWeights ? machine.registersPerThread
                         : fewestRegistersBesideCopiers))
    kernel->setAttr(copiersName, Builder(kernel).getI64IntegerAttr(copiers));
}

int64_t transforms::countCopiers(tile::KernelOp kernel) {
  auto copiers = kernel->getAttrOfType<IntegerAttr>(copiersName);
  return copiers ? copiers.getInt() : 0;
}

int64_t transforms::countRegisters(tile::KernelOp kernel,
                                   const TargetInfo &machine) {
  return shareBeside(countCopiers(kernel), kernel.getScheduleAttr(), machine);
}
