// request-weights: asks for each product's weights while the one before runs.

#include "phasec/Transforms/Passes.h"

#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_REQUESTWEIGHTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using tile::MatmulOp;

int64_t transforms::bytesOfWeights(MatmulOp product) {
  int64_t inputs = llvm::PowerOf2Ceil(
      std::max(product.getInput().getType().getSize(), tile::narrowestChunk));
  return 2 * inputs * phase::sizeOf(product.getType());
}

bool transforms::haveSameWeights(MatmulOp a, MatmulOp b) {
  return phase::tensorOf(a.getMatrix()) == phase::tensorOf(b.getMatrix()) &&
         a.getOffset() == b.getOffset();
}

bool transforms::reusesWeights(MatmulOp product) {
  Operation *earlier = product->getPrevNode();
  while (earlier && !isa<MatmulOp>(earlier))
    earlier = earlier->getPrevNode();
  tile::ScheduleAttr schedule =
      product->getParentOfType<tile::KernelOp>().getScheduleAttr();
  return earlier && haveSameWeights(cast<MatmulOp>(earlier), product) &&
         bytesOfWeights(product) * schedule.getDepth() <= schedule.getStaged();
}

/// For the chunk that is `further` columns past `column`; always, unless `when`
/// is given.
static void request(OpBuilder builder, MatmulOp product, Value column,
                    Value when = nullptr, int64_t further = 0) {
  Location loc = product.getLoc();
  if (!column)
    column = phase::createIndex(builder, loc, 0);
  if (!when)
    when = arith::ConstantOp::create(builder, loc, builder.getBoolAttr(true));
  Value matrix =
      builder.clone(*product.getMatrix().getDefiningOp())->getResult(0);
  tile::RequestOp::create(builder, loc, matrix, column, when,
                          phase::sizeOf(product.getType()),
                          product.getOffset() + further);
}

static void requestWeights(Block &block) {
  // A request cannot pass a guard, or an op with products of its own.
  Operation *start = &block.front();
  MatmulOp last;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop) {
      bool multiplies = op->walk([](MatmulOp) {
                            return WalkResult::interrupt();
                          }).wasInterrupted();
      for (Region &region : op->getRegions())
        if (multiplies && !region.empty())
          requestWeights(region.front());
      if (multiplies || isa<phase::GuardOp>(op)) {
        start = op->getNextNode();
        last = nullptr;
      }
      continue;
    }

    auto products = llvm::filter_to_vector(
        loop.getOps<MatmulOp>(), std::not_fn(transforms::reusesWeights));
    if (products.empty())
      continue;
    if (last)
      request(last.atEndOfAhead(), products[0], nullptr,
              tile::testEnd(last.atEndOfAhead(),
                            last->getParentOfType<scf::ForOp>(), true));
    else
      request(OpBuilder(start), products[0], nullptr);
    for (auto [one, next] : llvm::zip(products, llvm::drop_begin(products)))
      request(one.atEndOfAhead(), next, loop.getInductionVar());
    last = products.back();
    int64_t width = *getConstantIntValue(loop.getStep());
    if (tile::tripsOf(loop) > 1)
      request(last.atEndOfAhead(), products[0], loop.getInductionVar(),
              tile::testEnd(last.atEndOfAhead(), loop, false), width);
  }
}

namespace {

struct RequestWeights
    : transforms::impl::RequestWeightsPassBase<RequestWeights> {
  void runOnOperation() override {
    for (tile::KernelOp kernel : transforms::tiledKernels(getOperation()))
      requestWeights(*kernel.getBody());
  }
};

} // namespace
