// overlap-copies: moves the copies of whole rows into the loops around them.

#include "phasec/Transforms/Passes.h"

#include "phasec/Transforms/Tiling.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_OVERLAPCOPIESPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using tile::MatmulOp;

static SmallVector<MatmulOp> productsOf(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  return loop ? llvm::to_vector(loop.getOps<MatmulOp>())
              : SmallVector<MatmulOp>();
}

/// Whether all the items that reach `op` come out of it, and nothing in it is
/// repeated but chunks.
static bool isStraight(Operation *op) {
  return isa<scf::ForOp>(op) ||
         (!op->getNumRegions() && !isa<phase::GuardOp>(op));
}

static bool usesAny(Operation *op, function_ref<bool(Value)> isOne) {
  return op
      ->walk([&](Operation *inner) {
        return llvm::any_of(inner->getOperands(), isOne)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool usesPlaceOf(Operation *op, tile::AllocOp buffer) {
  return usesAny(op, [&](Value value) {
    auto other = value.getDefiningOp<tile::AllocOp>();
    return other && other.getType().getMemory() == tile::Memory::Shared &&
           other.getStart() < buffer.getStart() + buffer.getBytes() &&
           buffer.getStart() < other.getStart() + other.getBytes();
  });
}

static bool usesSinkOf(Operation *op, Value handle) {
  return usesAny(op, [&](Value value) {
    if (auto view = value.getDefiningOp<tile::ViewOp>())
      value = view.getHandle();
    return isa<phase::SinkType>(value.getType()) &&
           phase::tensorOf(value) == phase::tensorOf(handle);
  });
}

/// Moves a copy with the handle that `transforms::copyIn` or
/// `transforms::replaceByCopyOp` made for it.
static void moveCopy(Operation *copy, Value handle, OpBuilder &builder) {
  for (Operation *op : {handle.getDefiningOp(), copy})
    op->moveBefore(builder.getBlock(), builder.getInsertionPoint());
  builder.setInsertionPoint(copy);
}

/// A part of the row leaves during each chunk of the product that reads it.
static void delay(tile::CopyOutOp copy) {
  Operation *op = copy->getNextNode();
  for (; op && productsOf(op).empty(); op = op->getNextNode())
    if (!isStraight(op) || usesSinkOf(op, copy.getSink()))
      return;
  if (!op || usesSinkOf(op, copy.getSink()))
    return;
  auto loop = cast<scf::ForOp>(op);
  for (MatmulOp product : productsOf(loop)) {
    if (product.getInput() != copy.getBuffer())
      continue;
    OpBuilder builder = product.atEndOfAhead();
    moveCopy(copy, copy.getSink(), builder);
    copy.getPartMutable().assign(arith::DivUIOp::create(
        builder, copy.getLoc(), loop.getInductionVar(), loop.getStep()));
    return copy.setParts(tile::tripsOf(loop));
  }
}

/// The row arrives during what follows the last product before it, whose inputs
/// may then make room for it.
static void advance(tile::CopyInOp copy) {
  auto buffer = copy.getBuffer().getDefiningOp<tile::AllocOp>();
  Operation *op = copy->getPrevNode();
  for (; op && productsOf(op).empty(); op = op->getPrevNode())
    if (!isStraight(op) || usesPlaceOf(op, buffer) ||
        usesSinkOf(op, copy.getHandle()))
      return;
  if (!op || usesSinkOf(op, copy.getHandle()))
    return;
  Operation *last = productsOf(op).back();
  for (Operation *later = last; (later = later->getNextNode());)
    if (usesPlaceOf(later, buffer))
      return;
  if (op->isBeforeInBlock(buffer))
    buffer->moveBefore(op);
  OpBuilder builder(last->getNextNode());
  moveCopy(copy, copy.getHandle(), builder);
  copy.getWhenMutable().assign(
      tile::testEnd(builder, cast<scf::ForOp>(op), /*isLast=*/true));
}

namespace {

struct OverlapCopies : transforms::impl::OverlapCopiesPassBase<OverlapCopies> {
  void runOnOperation() override {
    for (tile::KernelOp kernel : transforms::tiledKernels(getOperation())) {
      SmallVector<tile::CopyInOp> ins;
      SmallVector<tile::CopyOutOp> outs;
      kernel.walk([&](tile::CopyInOp copy) { ins.push_back(copy); });
      kernel.walk([&](tile::CopyOutOp copy) { outs.push_back(copy); });
      llvm::for_each(outs, delay);
      llvm::for_each(ins, advance);
    }
  }
};

} // namespace
