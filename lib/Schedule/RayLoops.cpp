// Tells heavy ops from light ones, and ray loops from other loops.

#include "RayLoops.h"

#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

tile::PartitionAttr schedule::partitionOf(KernelOp kernel) {
  return kernel->getAttrOfType<tile::PartitionAttr>(partitionName);
}

/// Constants and loop indices are the same for all items, which then share one
/// request to memory.
static bool isVarying(Value index) {
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument)
    return !constantOf(index);
  return argument.getArgNumber() != 0 ||
         !Loop(argument.getOwner()->getParentOp());
}

/// Gradients and narrow copies of parameters are `derived`.
static bool isTableAccess(Value handle, ValueRange indices) {
  return llvm::any_of(indices, isVarying) &&
         llvm::is_contained({Role::Param, Role::Derived},
                            tensorOf(handle).getRole());
}

Work &Work::operator+=(const Work &more) {
  productInputs += more.productInputs;
  weights += more.weights;
  table |= more.table;
  return *this;
}

Work schedule::workOf(Operation *op) {
  Work work;
  auto addProduct = [&](Value input, Value output) {
    work.productInputs += sizeOf(input.getType());
    work.weights += sizeOf(input.getType()) * sizeOf(output.getType());
  };
  op->walk([&](Operation *nested) {
    TypeSwitch<Operation *>(nested)
        .Case<LinearOp, tile::MmaOp>([&](auto product) {
          addProduct(product.getInput(), product.getResult());
        })
        .Case([&](OuterAddOp product) {
          addProduct(product.getColumns(), product.getRows());
        })
        .Case([&](GatherOp read) {
          work.table |= isTableAccess(read.getTable(), read.getIndices());
        })
        .Case([&](ScatterOp write) {
          work.table |= isTableAccess(write.getSink(), write.getIndices());
        });
  });
  return work;
}

bool schedule::isTooWide(Work work, tile::PartitionAttr partition) {
  auto exceeds = [](int64_t amount, int64_t limit) {
    return limit && amount > limit;
  };
  return exceeds(work.productInputs, partition.getActivations()) ||
         exceeds(work.weights, partition.getWeights());
}

bool schedule::onlyRearranges(Operation *op) {
  return isa<ConcatOp, ReshapeOp, SplatOp>(op);
}

bool schedule::feedsOnlyProducts(Operation *op) {
  return (isa<LinearOp, OuterAddOp>(op) && !tile::isExact(op)) ||
         (onlyRearranges(op) &&
          llvm::all_of(op->getUsers(), feedsOnlyProducts));
}

int64_t Loop::getBound() const {
  auto map = dyn_cast<MapOp>(op);
  return map ? map.getBound() : cast<ScanOp>(op).getBound();
}

ResultRange Loop::getStacked() const {
  auto map = dyn_cast<MapOp>(op);
  return map ? map.getStacked() : cast<ScanOp>(op).getStacked();
}

bool Loop::isGuarded() const { return !getBody()->getOps<GuardOp>().empty(); }

std::optional<int64_t> schedule::constantOf(Value index) {
  APInt value;
  if (!matchPattern(index, m_ConstantInt(&value)))
    return std::nullopt;
  return value.getSExtValue();
}

bool schedule::isAtMost(Value count, Value limit) {
  if (count == limit)
    return true;
  if (constantOf(count) && constantOf(limit))
    return constantOf(count) <= constantOf(limit);
  auto scan = count.getDefiningOp<ScanOp>();
  return scan && scan.getTrips() == count && isAtMost(scan.getCount(), limit);
}

/// The items that walk one list read the same rows, so they are best together.
static bool walksList(Operation *loop) {
  return loop
      ->walk([](GatherOp read) {
        return tensorOf(read.getTable())->hasAttr(holdsLists)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool schedule::isRayLoop(Operation *op) {
  Loop loop(op);
  if (!loop)
    return false;
  // A short loop of table reads is an encoding of one point. A loop of one
  // iteration is how cut-maps asks for a launch.
  bool isShort = constantOf(loop.getLength()) && loop.getBound() > 1 &&
                 loop.getBound() <= smallBound;
  Work work = workOf(op);
  return work.hasProduct() || (work.table && !isShort && !walksList(op));
}

bool schedule::isSampleMap(Operation *op) {
  return isa<MapOp>(op) && isa<KernelOp>(op->getParentOp()) && isRayLoop(op);
}

SmallVector<Operation *> schedule::findRayLoops(Block &block) {
  SmallVector<Operation *> loops;
  block.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isRayLoop(op))
      loops.push_back(op);
    return isa<scf::IfOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return loops;
}

SmallVector<Value> schedule::inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return SmallVector<Value>(inputs.getArrayRef());
}
