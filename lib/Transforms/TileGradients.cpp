// tile-gradients: makes one matrix product of a stored layer's weight gradient.

#include "phasec/Transforms/Passes.h"

#include "DeadOps.h"
#include "StoredOuters.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_TILEGRADIENTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

static void tileGradients(tile::KernelOp kernel) {
  Block &body = *kernel.getBody();
  if (!onlySumsStoredLayers(kernel))
    return;
  for (StoredOuter &outer : findStoredOuters(kernel)) {
    SmallVector<Value> units, biases;
    if (outer.rows.units)
      units = {outer.rows.units, outer.columns.units};
    for (ScatterOp bias : outer.biases) {
      biases.push_back(bias.getSink());
      bias.erase();
    }
    auto builder = OpBuilder::atBlockTerminator(&body);
    tile::OuterSumOp::create(builder, outer.op.getLoc(), outer.op.getSink(),
                             outer.rows.table, outer.columns.table, units,
                             biases, tableOfOwnRow(outer.columns.index, kernel),
                             outer.rows.isGuarded, outer.columns.isGuarded);
    outer.op.erase();
  }
  transforms::eraseDeadOps(body);
}

namespace {

struct TileGradients : transforms::impl::TileGradientsPassBase<TileGradients> {
  void runOnOperation() override {
    for (tile::KernelOp kernel : tiledKernels(getOperation()))
      tileGradients(kernel);
  }
};

} // namespace
