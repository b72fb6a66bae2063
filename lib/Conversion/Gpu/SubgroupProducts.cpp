// Products and weight gradients on a machine without matrices of a known
// layout. `expand-products` has made loops of them, which each lane can run
// alone. Where a whole subgroup reaches one, its lanes share the work.

#include "GpuEmitter.h"

#include "phasec/Dialect/Simt/Ops.h"
#include "phasec/Transforms/SplitProducts.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Whether all items add to one row: a bias, or a weight gradient's row in a
/// loop over those. Alone, each lane's atomics would wait for all the others'.
static bool addsToCommonRow(phase::ScatterOp add) {
  if (sumsOverBlock(add))
    return true;
  auto loop = dyn_cast<phase::ScanOp>(add->getParentOp());
  return loop && add.getCombine() == phase::Combine::Add &&
         phase::isFloat(add.getValue().getType()) &&
         !phase::tensorOf(add.getSink()).getColumnar() &&
         llvm::equal(add.getIndices(), ArrayRef<Value>(loop.getIndex())) &&
         IrBuilder::isConstant(loop.getCount()) &&
         loop.getOps<phase::GuardOp>().empty();
}

namespace {

/// What the loop of a split product was made from.
struct SplitProduct {
  explicit SplitProduct(phase::ScanOp loop)
      : matrix((*loop.getOps<phase::GatherOp>().begin()).getTable()),
        result(loop.getResult(0)), isTransposed(!loop.getInits().empty()) {
    input = isTransposed ? (*loop.getOps<phase::ExtractOp>().begin()).getArray()
                         : (*loop.getOps<arith::MulFOp>().begin()).getRhs();
  }

  Value matrix, input, result;
  bool isTransposed;
};

} // namespace

bool GpuEmitter::isSubgroupProduct(Operation *op) const {
  if (auto add = dyn_cast<phase::ScatterOp>(op))
    return !machine.hasMatrices() && addsToCommonRow(add);
  if (!op->hasAttr(transforms::isSplitProduct))
    return false;
  // A tile that is mostly padding is not worth its way through shared memory.
  SplitProduct product(cast<phase::ScanOp>(op));
  return 2 * phase::sizeOf(product.result.getType()) > machine.opaqueMatrix.n &&
         2 * phase::sizeOf(product.input.getType()) > machine.opaqueMatrix.k &&
         phase::contentsOf(product.matrix).getElementType().isF32() &&
         !phase::tensorOf(product.matrix).getColumnar() &&
         !phase::tensorOf(product.matrix).getBands();
}

bool GpuEmitter::emitSubgroupProduct(Operation *op) {
  if (!converged || !isSubgroupProduct(op))
    return false;
  if (auto add = dyn_cast<phase::ScatterOp>(op)) {
    Address place = placeOf(add.getSink(), add.getIndices());
    addSumsOfLanes(place, held(add.getValue())->elements(),
                   code.both(mask, isWriter()));
    return true;
  }

  auto [m, n, k] = machine.opaqueMatrix;
  int64_t threads = machine.subgroupWidth * schedule.getWarps();
  int64_t start = 4 * traversalWords * threads,
          bytes = simt::productBytes(n, k);
  if (start + bytes * threads > machine.sharedPerBlock)
    return false;
  Value scratch = code.advance(
      sharedMemory(start, bytes * threads), code.builder.getI8Type(),
      code.mul(warp.index, bytes * machine.subgroupWidth));

  SplitProduct product(cast<phase::ScanOp>(op));
  Local results = allocate(product.result.getType());
  code.create<simt::ProductOp>(results.pointer, pointerOf(product.matrix),
                               scratch, held(product.input)->elements(),
                               results.size, product.isTransposed);
  bind(product.result, view(results));
  return true;
}
