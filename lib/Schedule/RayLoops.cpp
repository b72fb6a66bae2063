// Tells heavy ops from light ones, and ray loops from other loops.

#include "RayLoops.h"

#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/IR/IRMapping.h"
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

std::optional<bool> schedule::hasSamples(Operation *loop) {
  auto mark = loop->getAttrOfType<BoolAttr>(samplesName);
  return mark ? std::optional(mark.getValue()) : std::nullopt;
}

void schedule::setHasSamples(Operation *loop, bool has) {
  loop->setAttr(samplesName, BoolAttr::get(loop->getContext(), has));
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

/// Whether the indices also pick a matrix, as those of an expert's bias do.
/// Neighbouring items then have the same.
static bool picksMatrix(ValueRange indices) {
  return llvm::any_of(indices[0].getUsers(), [&](Operation *user) {
    return llvm::equal(groupOf(user), indices);
  });
}

/// Gradients and narrow copies of parameters are `derived`.
static bool isTableAccess(Value handle, ValueRange indices) {
  return llvm::any_of(indices, isVarying) && !picksMatrix(indices) &&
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
  op->walk([&](Operation *nested) {
    auto addProduct = [&](Value input, Value output) {
      work.productInputs += sizeOf(input.getType());
      if (!isGrouped(nested))
        work.weights += sizeOf(input.getType()) * sizeOf(output.getType());
    };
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

bool schedule::holdsGroupedProducts(Operation *op) {
  return op
      ->walk([](Operation *nested) {
        return isGrouped(nested) ? WalkResult::interrupt()
                                 : WalkResult::advance();
      })
      .wasInterrupted();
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
  return (isa<LinearOp, OuterAddOp>(op) && !isGrouped(op) &&
          !tile::isExact(op)) ||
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

bool Loop::hasFixedLength() const {
  return constantOf(getLength()).has_value();
}

Value schedule::recompute(OpBuilder &builder, Value value, Block *body,
                          IRMapping &mapping) {
  Operation *op = value.getDefiningOp();
  if (!op || !body->findAncestorOpInBlock(*op) || mapping.contains(value))
    return mapping.lookupOrDefault(value);
  for (Value input : inputsOf(op))
    recompute(builder, input, body, mapping);
  builder.clone(*op, mapping);
  return mapping.lookup(value);
}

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

bool schedule::traversesList(Operation *loop) {
  return loop
      ->walk([](GatherOp read) {
        return tensorOf(read.getTable())->hasAttr(holdsLists)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool schedule::readsOtherSamples(Operation *op, MapOp map) {
  // A shorter row is a sample's result, such as its density.
  constexpr int64_t narrowestRow = 16;
  auto reads = [&](ExtractOp row) {
    auto source = row.getArray().getDefiningOp<MapOp>();
    Operation *inner = row.getIndex().getParentBlock()->getParentOp();
    return source && source->getBlock() == map->getBlock() &&
                   source.getCount() == map.getCount() &&
                   sizeOf(row.getType()) >= narrowestRow &&
                   map->isProperAncestor(inner) && isSampleMap(source)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(reads).wasInterrupted();
}

bool schedule::isRayLoop(Operation *op) {
  Loop loop(op);
  if (!loop)
    return false;
  Work work = workOf(op);
  if (auto map = dyn_cast<MapOp>(op);
      work.hasProduct() || (map && readsOtherSamples(map, map)))
    return true;
  // A short loop of table reads is not worth a launch. A loop of one iteration
  // is how cut-maps asks for one.
  bool isShort = loop.hasFixedLength() && loop.getBound() > 1 &&
                 loop.getBound() <= smallBound;
  return work.table && hasSamples(op).value_or(!isShort && !traversesList(op));
}

bool schedule::holdsRays(Operation *loop) {
  Loop outer(loop);
  return outer.getBody()
      ->walk([&](Operation *op) {
        bool isRay = hasSamples(op).value_or(false) &&
                     (Loop(op).getBound() > outer.getBound() ||
                      (outer.hasFixedLength() && !Loop(op).hasFixedLength()));
        return isRay ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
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
