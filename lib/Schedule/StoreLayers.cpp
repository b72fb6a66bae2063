// store-layers: makes the backward pass of a wide network read each layer's
// input from the forward pass, and gives its weight gradients maps of their
// own.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"
#include "StoredMasks.h"
#include "ValueNumbering.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Tile/Columns.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_STORELAYERS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// The gradient of a grouped product stays beside the product.
static SmallVector<OuterAddOp> sharedGradientsIn(MapOp map) {
  return llvm::filter_to_vector(map.getOps<OuterAddOp>(),
                                std::not_fn(isGrouped));
}

/// Whether an op is repeated rather than stored, because its operands are no
/// larger: it rearranges or widens them, or reads an earlier loop's row. With
/// `half`, a weight gradient is to read nothing but padded rows of halves.
static bool isRepeated(Operation *op, bool half) {
  if (auto read = dyn_cast<ExtractOp>(op))
    return read.getArray().getParentBlock() != op->getBlock() &&
           read.getIndex() == op->getBlock()->getArgument(0) &&
           (!half || (!getElementTypeOrSelf(read.getType()).isF32() &&
                      sizeOf(read.getType()) % 8 == 0));
  if (isa<SliceOp, arith::ExtFOp>(op)) {
    Operation *source = op->getOperand(0).getDefiningOp();
    return source && (isa<arith::ExtFOp>(op) || isa<arith::ExtFOp>(source)) &&
           isRepeated(source, half);
  }
  if (half)
    return isa<ReshapeOp>(op) ? sizeOf(op->getResult(0).getType()) % 8 == 0
                              : isa<SinkOp>(op) || constantOf(op->getResult(0));
  return onlyRearranges(op) || !op->getNumOperands();
}

/// With zeros up to the 16 bytes that move at once.
static Value padded(OpBuilder &builder, Value row) {
  auto concat = row.getDefiningOp<ConcatOp>();
  int64_t missing = -sizeOf(row.getType()) & 7;
  if (!missing || shapeOf(row.getType()).size() != 1)
    return row;
  SmallVector<Value> parts{row};
  if (concat)
    parts = llvm::to_vector_of<Value>(concat.getInputs());
  parts.push_back(createZero(builder, row.getLoc(),
                             stackedType(builder.getF32Type(), missing)));
  return ConcatOp::create(builder, row.getLoc(), parts);
}

static bool isOperandOfGradient(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isa<OuterAddOp>(user) ||
           (isa<ReshapeOp>(user) && isOperandOfGradient(user->getResult(0)));
  });
}

/// Finds what a map must stack for another to have `value`, and the ops that
/// the other repeats, each after its operands.
static void findParts(Value value, MapOp map, bool half,
                      SetVector<Value> &stored,
                      SetVector<Operation *> &repeated) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getParentOp() != map) {
    if (half && isa<RankedTensorType>(value.getType()) &&
        isOperandOfGradient(value))
      stored.insert(value);
    return;
  }
  if (!isRepeated(op, half)) {
    stored.insert(value);
    return;
  }
  for (Value operand : op->getOperands())
    findParts(operand, map, half, stored, repeated);
  repeated.insert(op);
}

/// Replaces a map by one that also stacks `values`, and returns their arrays.
static ValueRange stackToo(MapOp &map, ArrayRef<Value> values, bool half) {
  OpBuilder builder(map.getContext());
  SmallVector<Value> rows(values);
  for (Value &row : rows)
    if (half && getElementTypeOrSelf(row).isF32()) {
      if (row.getParentBlock() == map.getBody())
        builder.setInsertionPointAfterValue(row);
      else
        builder.setInsertionPoint(map.getYield());
      row = padded(builder, row);
      row = arith::TruncFOp::create(
          builder, row.getLoc(),
          valueType(shapeOf(row.getType()), narrowType(map)), row);
    }
  map.getYield()->insertOperands(0, rows);
  std::unique_ptr<Block> body(
      map.getRegion().getBlocks().remove(map.getBody()));
  builder.setInsertionPoint(map);
  MapOp wider = createMap(builder, map.getLoc(), map.getCount(), map.getBound(),
                          rows.size() + map.getNumStacked(), std::move(body));
  map->replaceAllUsesWith(wider.getResults().drop_front(rows.size()));
  std::exchange(map, wider).erase();
  return map.getResults().take_front(rows.size());
}

/// Reads what was stacked of `original`.
static Value readRow(OpBuilder &builder, Value array, Value index,
                     Value original) {
  Value row = ExtractOp::create(builder, original.getLoc(), array, index);
  if (row.getType() == original.getType())
    return row;
  row = arith::ExtFOp::create(
      builder, original.getLoc(),
      valueType(shapeOf(row.getType()), builder.getF32Type()), row);
  if (row.getType() == original.getType())
    return row;
  return SliceOp::create(builder, original.getLoc(), row, 0,
                         sizeOf(original.getType()));
}

/// The earlier map that computes most of `inputs`, and its value for each of
/// those.
static MapOp findForward(MapOp backward, ArrayRef<Value> inputs,
                         llvm::MapVector<Value, Value> &forwardOf) {
  MapOp best;
  for (MapOp map : backward->getBlock()->getOps<MapOp>()) {
    if (map == backward)
      break;
    if (!isSampleMap(map) || !isAtMost(backward.getCount(), map.getCount()))
      continue;
    ValueNumbering numbering(map, backward);
    llvm::MapVector<Value, Value> found;
    for (Value input : inputs)
      if (Value original = numbering.find(input))
        found[input] = original;
    if (found.size() > forwardOf.size()) {
      best = map;
      forwardOf = std::move(found);
    }
  }
  return best;
}

/// Replaces the layers' inputs that a backward map computes again by rows that
/// the forward map stacks.
static void readInputs(MapOp backward, bool half) {
  SetVector<Value> inputs;
  SetVector<Operation *> repeated;
  for (OuterAddOp outer : sharedGradientsIn(backward))
    findParts(outer.getColumns(), backward, half, inputs, repeated);
  llvm::MapVector<Value, Value> forwardOf;
  MapOp forward = findForward(backward, inputs.getArrayRef(), forwardOf);
  if (!forward)
    return;

  // A rounded value serves the derivative of the activation that gave it. But a
  // position, say, that is also encoded would lose too much.
  DenseSet<Value> roundable;
  for (auto [input, original] : forwardOf)
    if (!half || llvm::all_of(original.getUsers(), feedsOnlyProducts))
      roundable.insert(input);
  for (auto [input, original] : forwardOf)
    if (input.getDefiningOp<ConcatOp>())
      for (auto [part, own] :
           llvm::zip_equal(input.getDefiningOp()->getOperands(),
                           original.getDefiningOp()->getOperands()))
        if (part.getParentBlock() == backward.getBody() &&
            llvm::all_of(own.getUsers(), feedsOnlyProducts))
          roundable.insert(part);
  storeMasks(forward, backward, forwardOf);

  ValueRange arrays = stackToo(
      forward, llvm::to_vector(llvm::make_second_range(forwardOf)), half);
  auto builder = OpBuilder::atBlockBegin(backward.getBody());
  for (auto [input, array] :
       llvm::zip_equal(llvm::make_first_range(forwardOf), arrays)) {
    bool everywhere = roundable.contains(input) || !isFloat(input.getType());
    Value row = readRow(builder, array, backward.getIndex(), input);
    Value(input).replaceUsesWithIf(row, [&](OpOperand &use) {
      return everywhere || feedsOnlyProducts(use.getOwner());
    });
    auto concat = input.getDefiningOp<ConcatOp>();
    int64_t offset = 0;
    for (Value part : concat ? llvm::to_vector_of<Value>(concat.getInputs())
                             : SmallVector<Value>()) {
      int64_t length = shapeOf(part.getType())[0];
      if (roundable.contains(part) && !forwardOf.contains(part))
        part.replaceAllUsesWith(
            SliceOp::create(builder, part.getLoc(), row, offset, length));
      offset += length;
    }
  }
}

namespace {

/// The writes that one launch makes.
struct Group {
  SetVector<Operation *> writes;
  int64_t weights = 0;
};

} // namespace

/// Deals out the outer products, each with its bias: a write of the same
/// cotangent to a fixed place.
static SmallVector<Group> groupGradients(MapOp backward, int64_t limit) {
  SmallVector<Group> groups;
  DenseSet<Operation *> biases;
  for (OuterAddOp outer : sharedGradientsIn(backward)) {
    int64_t weights = workOf(outer).weights;
    Group *group = llvm::find_if(groups, [&](const Group &known) {
      return !limit || known.weights + weights <= limit;
    });
    if (group == groups.end())
      group = &groups.emplace_back();
    group->weights += weights;
    group->writes.insert(outer);
    for (ScatterOp write : backward.getOps<ScatterOp>())
      if (write.getValue() == outer.getRows() &&
          write.getCombine() == Combine::Add &&
          llvm::all_of(write.getIndices(), constantOf) &&
          biases.insert(write).second)
        group->writes.insert(write);
  }
  return groups;
}

/// Moves each group to a map that only reads its operands and writes.
static void moveGradients(MapOp &backward, ArrayRef<Group> groups, bool half) {
  SetVector<Value> stored;
  SmallVector<SetVector<Operation *>> bodies;
  for (const Group &group : groups) {
    SetVector<Operation *> &ops = bodies.emplace_back();
    for (Operation *write : group.writes) {
      for (Value operand : write->getOperands())
        findParts(operand, backward, half, stored, ops);
      ops.insert(write);
    }
  }
  ValueRange arrays = stackToo(backward, stored.getArrayRef(), half);

  Location loc = backward.getLoc();
  OpBuilder outside(backward->getNextNode());
  for (const SetVector<Operation *> &ops : bodies) {
    auto body = std::make_unique<Block>();
    OpBuilder builder(loc.getContext());
    builder.setInsertionPointToEnd(body.get());
    Value index = body->addArgument(builder.getI32Type(), loc);
    IRMapping mapping;
    mapping.map(backward.getIndex(), index);
    for (Operation *op : ops) {
      for (auto [value, array] : llvm::zip_equal(stored, arrays))
        if (llvm::is_contained(op->getOperands(), value))
          mapping.map(value, readRow(builder, array, index, value));
      builder.clone(*op, mapping);
    }
    YieldOp::create(builder, loc);
    createMap(outside, loc, backward.getCount(), backward.getBound(), 0,
              std::move(body));
  }
  for (const Group &group : groups)
    for (Operation *write : group.writes)
      write->erase();
}

/// Moves each op without writes down to its first use, so that a layer is read
/// or computed again only when the backward pass gets there.
static void delayOps(Block &body) {
  Operation *yield = body.getTerminator();
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(llvm::reverse(body)))) {
    Operation *first = yield;
    for (Operation *user : op->getUsers()) {
      user = body.findAncestorOpInBlock(*user);
      if (user->isBeforeInBlock(first))
        first = user;
    }
    if (first != yield && isMemoryEffectFree(op))
      op->moveBefore(first);
  }
}

static void storeLayers(KernelOp kernel, tile::PartitionAttr partition) {
  for (MapOp map : llvm::to_vector(kernel.getBody()->getOps<MapOp>())) {
    Work gradients;
    for (OuterAddOp outer : sharedGradientsIn(map))
      gradients += workOf(outer);
    if (!isTooWide(gradients, partition))
      continue;
    bool half = partition.getHalf() &&
                llvm::none_of(sharedGradientsIn(map), tile::isExact);
    readInputs(map, half);
    moveGradients(map, groupGradients(map, partition.getWeights()), half);
  }
  simplify(kernel);
  for (MapOp map : kernel.getBody()->getOps<MapOp>())
    if (llvm::any_of(map.getOps<LinearOp>(),
                     [](LinearOp linear) { return linear.getTransposed(); }))
      delayOps(*map.getBody());
}

namespace {

struct StoreLayersPass : schedule::impl::StoreLayersBase<StoreLayersPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      if (tile::PartitionAttr partition = partitionOf(kernel);
          partition && partition.getLayered())
        storeLayers(kernel, partition);
  }
};

} // namespace
