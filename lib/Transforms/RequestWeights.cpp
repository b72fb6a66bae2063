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

static OpBuilder aheadOf(MatmulOp product) {
  Region &ahead = product.getAhead();
  return OpBuilder::atBlockEnd(ahead.empty() ? &ahead.emplaceBlock()
                                             : &ahead.front());
}

/// Whether the loop is in its last iteration, or with `isLast` false, is not.
static Value testEnd(OpBuilder builder, scf::ForOp loop, bool isLast) {
  int64_t left = *getConstantIntValue(loop.getUpperBound()) -
                 *getConstantIntValue(loop.getStep());
  return arith::CmpIOp::create(
      builder, loop.getLoc(),
      isLast ? arith::CmpIPredicate::sge : arith::CmpIPredicate::slt,
      loop.getInductionVar(), phase::createIndex(builder, loop.getLoc(), left));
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

    auto products = llvm::to_vector(loop.getOps<MatmulOp>());
    if (products.empty())
      continue;
    if (last)
      request(
          aheadOf(last), products[0], nullptr,
          testEnd(aheadOf(last), last->getParentOfType<scf::ForOp>(), true));
    else
      request(OpBuilder(start), products[0], nullptr);
    for (auto [one, next] : llvm::zip(products, llvm::drop_begin(products)))
      request(aheadOf(one), next, loop.getInductionVar());
    last = products.back();
    int64_t width = *getConstantIntValue(loop.getStep());
    if (width < getConstantIntValue(loop.getUpperBound()))
      request(aheadOf(last), products[0], loop.getInductionVar(),
              testEnd(aheadOf(last), loop, false), width);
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
