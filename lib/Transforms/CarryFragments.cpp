// carry-fragments: lets wide vectors stay in fragments across loops and
// branches.

#include "phasec/Transforms/Passes.h"

#include "Layouts.h"
#include "phasec/Analysis/BlockSums.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Tile/PoolOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_CARRYFRAGMENTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// A shorter vector costs few registers in either layout.
static constexpr int64_t shortestCarried = 32;

/// The values that have the same columns as `value`, one step away.
static SmallVector<Value> neighboursOf(Value value) {
  SmallVector<Value> found;
  auto addAllOf = [&](Operation *op) {
    if (op->hasTrait<OpTrait::Elementwise>() ||
        isa<tile::NarrowOp, tile::ScaleOp, tile::ShrinkOp, ReshapeOp, ConcatOp>(
            op))
      llvm::append_range(
          found, llvm::concat<Value>(op->getOperands(), op->getResults()));
  };
  for (OpOperand &use : value.getUses()) {
    addAllOf(use.getOwner());
    if (isa<scf::YieldOp>(use.getOwner()))
      found.push_back(
          use.getOwner()->getParentOp()->getResult(use.getOperandNumber()));
  }
  if (auto branch = value.getDefiningOp<scf::IfOp>())
    for (Region &side : branch->getRegions())
      found.push_back(side.front().getTerminator()->getOperand(
          cast<OpResult>(value).getResultNumber()));
  else if (Operation *op = value.getDefiningOp())
    addAllOf(op);
  return found;
}

static bool isWorthCarrying(Value vector) {
  auto isWide = [](Value value) {
    return isa<RankedTensorType>(value.getType()) &&
           !tile::isInFragments(value.getType()) &&
           sizeOf(value.getType()) >= shortestCarried &&
           !isa_and_present<SplatOp, arith::ConstantOp>(value.getDefiningOp());
  };
  auto needsFragments = [](Operation *op) {
    return isa_and_present<tile::MmaOp, LinearOp, OuterAddOp, tile::ConvertOp>(
        op);
  };
  if (!isWide(vector) || !getElementTypeOrSelf(vector).isF32())
    return false;
  SetVector<Value> found;
  found.insert(vector);
  for (size_t next = 0; next < found.size(); ++next) {
    Value value = found[next];
    if (needsFragments(value.getDefiningOp()) ||
        llvm::any_of(value.getUsers(), needsFragments))
      return true;
    found.insert_range(llvm::make_filter_range(neighboursOf(value), isWide));
  }
  return false;
}

static void passInFragments(OpOperand &use) {
  OpBuilder builder(use.getOwner());
  use.set(tile::ConvertOp::create(builder, use.get().getLoc(),
                                  fragmentsLike(use.get()), use.get()));
}

static void receiveInFragments(Value value) {
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  auto plain =
      tile::ConvertOp::create(builder, value.getLoc(), value.getType(), value);
  value.replaceAllUsesExcept(plain, plain);
  value.setType(fragmentsLike(value));
}

static void carryState(ScanOp scan) {
  for (auto [which, first] : llvm::enumerate(scan.getInitsMutable())) {
    Value current = scan.getBody()->getArgument(which + 1);
    OpOperand &next = scan.getBody()->getTerminator()->getOpOperand(which);
    if (!isWorthCarrying(current) && !isWorthCarrying(next.get()))
      continue;
    passInFragments(first);
    passInFragments(next);
    receiveInFragments(current);
    receiveInFragments(scan.getFinals()[which]);
  }
}

static void carryResults(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    if (!isWorthCarrying(result))
      continue;
    for (Region &side : branch->getRegions())
      passInFragments(
          side.front().getTerminator()->getOpOperand(result.getResultNumber()));
    receiveInFragments(result);
  }
}

/// What is only read from memory is read again inside. A pool's slots take
/// their items' values in the plain layout.
static void carryCaptures(Block &body, const DenseSet<TensorOp> &written) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(*body.getParent(), captured);
  Layouts layouts(body, written);
  for (Value value : captured) {
    if (!isWorthCarrying(value) ||
        layouts.sourceOf(value) == Layouts::Source::Memory ||
        llvm::any_of(value.getUsers(), [](Operation *user) {
          return user->getParentOfType<tile::PoolOp>();
        }))
      continue;
    auto builder = OpBuilder::atBlockBegin(&body);
    auto plain = tile::ConvertOp::create(builder, value.getLoc(),
                                         value.getType(), value);
    value.replaceUsesWithIf(plain, [&](OpOperand &use) {
      return use.getOwner() != plain &&
             body.findAncestorOpInBlock(*use.getOwner());
    });
    builder.setInsertionPoint(body.getParentOp());
    plain.getInputMutable().set(tile::ConvertOp::create(
        builder, value.getLoc(), fragmentsLike(value), value));
  }
}

static void carryThrough(Block &block, const DenseSet<TensorOp> &written) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!isa<ScanOp, MapOp, scf::IfOp, tile::PoolOp>(op))
      continue;
    if (auto branch = dyn_cast<scf::IfOp>(op))
      carryResults(branch);
    for (Region &region : op->getRegions()) {
      if (region.empty() || !runsInStep(region.front()))
        continue;
      if (auto scan = dyn_cast<ScanOp>(op))
        carryState(scan);
      if (!isa<tile::PoolOp>(op))
        carryCaptures(region.front(), written);
      carryThrough(region.front(), written);
    }
  }
}

namespace {

struct CarryFragments
    : transforms::impl::CarryFragmentsPassBase<CarryFragments> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>())
      if (analysis::usesTensorCores(kernel))
        carryThrough(*kernel.getBody(), analysis::writtenTensors(kernel));
  }
};

} // namespace
