// What a launch's items are best sorted by, so that neighbours run the same
// products or add to the same rows.

#include "GroupKeys.h"

#include "RayLoops.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Fewer weights behind branches cost less than sorting does.
static constexpr int64_t leastSkippedWeights = 1 << 13;
/// A GPU reads a row of a panel out of order at the cost of this many weights
/// for each element.
static constexpr int64_t weightsPerElement = 256;
/// Adding fewer elements for each item takes less time than sorting does. With
/// fewer items for each row, most warps would still have several rows.
static constexpr int64_t leastAddedElements = 512, leastItemsPerRow = 32;
/// There is a counter for each pair of branches.
static constexpr size_t mostConditions = 64;

/// The weights that are multiplied to compute `values`. Nothing if they are the
/// same for all items, or an earlier launch could not compute them without
/// grouped products of its own.
static std::optional<int64_t> weightsBefore(ValueRange values, Value item) {
  SetVector<Value> sources(llvm::from_range, values);
  DenseSet<Operation *> counted;
  int64_t weights = 0;
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (sources[next] == item)
      continue;
    if (!op || !isMemoryEffectFree(op) || holdsGroupedProducts(op))
      return std::nullopt;
    if (counted.insert(op).second)
      weights += workOf(op).weights;
    sources.insert_range(inputsOf(op));
  }
  if (!sources.contains(item))
    return std::nullopt;
  return weights;
}

/// The sizes of the axes that a product's indices pick along.
static ArrayRef<int64_t> groupShapeOf(Operation *product) {
  return contentsOf(product->getOperand(0)).getShape().drop_back(2);
}

/// Whether the items that have the same index are neighbours already.
static bool isInOrder(Value index, Value item) {
  auto quotient = index.getDefiningOp<arith::DivUIOp>();
  return (quotient && constantOf(quotient.getRhs()) ? quotient.getLhs()
                                                    : index) == item;
}

/// The indices that pick the most weights.
static std::optional<GroupKey> keyOfProducts(tile::KernelOp kernel) {
  llvm::MapVector<Operation *, int64_t> weights;
  kernel.getBody()->walk([&](Operation *op) {
    if (!isGrouped(op))
      return;
    auto *same = llvm::find_if(weights, [&](const auto &known) {
      return llvm::equal(groupOf(known.first), groupOf(op));
    });
    weights[same == weights.end() ? op : same->first] +=
        sizeOf(rowType(contentsOf(op->getOperand(0)), groupOf(op).size()));
  });
  weights.remove_if([&](const auto &known) {
    return std::cmp_greater(2 * llvm::product_of(groupShapeOf(known.first)),
                            kernel.getMaxItems().value_or(0)) ||
           llvm::any_of(groupOf(known.first),
                        [&](Value index) {
                          return isInOrder(index, kernel.getIndex());
                        }) ||
           !weightsBefore(groupOf(known.first), kernel.getIndex());
  });
  if (weights.empty())
    return std::nullopt;
  Operation *product = llvm::max_element(weights, llvm::less_second())->first;
  return GroupKey{kernel, groupOf(product), groupShapeOf(product)};
}

namespace {

/// The branches outside loops that choose among products.
struct Choices {
  explicit Choices(Block &body) {
    int64_t sides = 0;
    body.walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto branch = dyn_cast<scf::IfOp>(op);
      int64_t inside = branch ? workOf(op).weights : 0;
      if (!inside)
        return WalkResult::skip();
      if (op->getBlock() == &body)
        weights += inside;
      if (conditions.insert(branch.getCondition()))
        sides += llvm::count_if(op->getRegions(), [](Region &side) {
          return llvm::any_of(side.getOps(), [](Operation &each) {
            return workOf(&each).weights;
          });
        });
      return WalkResult::advance();
    });
    // The items that take a lone branch mostly lie together, as pixels do.
    isWorthSorting = sides > 1 && weights >= leastSkippedWeights;
  }

  SetVector<Value> conditions;
  int64_t weights = 0;
  bool isWorthSorting = false;
};

} // namespace

static int64_t elementsInPanels(tile::KernelOp kernel) {
  int64_t elements = 0;
  kernel.getBody()->walk([&](Operation *op) {
    if (isa<GatherOp, ScatterOp>(op) &&
        tensorOf(op->getOperand(0)).getColumnar())
      elements +=
          sizeOf(isa<GatherOp>(op) ? op->getResult(0).getType()
                                   : cast<ScatterOp>(op).getValue().getType());
  });
  return elements;
}

static std::optional<GroupKey> keyOfBranches(tile::KernelOp kernel) {
  Choices choices(*kernel.getBody());
  if (!choices.isWorthSorting || !kernel.getMaxItems() ||
      choices.weights < weightsPerElement * elementsInPanels(kernel))
    return std::nullopt;
  // The launch that sorts repeats the gate, which must be the smaller part.
  GroupKey key{kernel, {}};
  for (Value condition : choices.conditions)
    if (std::optional<int64_t> gate =
            weightsBefore(condition, kernel.getIndex());
        gate && 4 * *gate <= choices.weights &&
        key.parts.size() < mostConditions)
      key.parts.push_back(condition);
  if (key.parts.empty() ||
      std::cmp_greater(2 * key.countGroups(), *kernel.getMaxItems()))
    return std::nullopt;
  return key;
}

bool schedule::choosesWeights(KernelOp kernel) {
  return holdsGroupedProducts(kernel) ||
         Choices(*kernel.getBody()).isWorthSorting;
}

std::optional<RowKey> RowKey::choose(KernelOp kernel, int64_t items) {
  // Those are sorted by their matrices, and the order within a group depends on
  // timing.
  if (choosesWeights(kernel) ||
      kernel->getParentOp()->hasAttr(deterministicName))
    return std::nullopt;
  llvm::MapVector<Value, std::pair<int64_t, int64_t>> elementsAndRows;
  kernel.getBody()->walk([&](ScatterOp add) {
    RankedTensorType table = contentsOf(add.getSink());
    if (add.getCombine() != Combine::Add || add.getIndices().size() != 1 ||
        !table.hasStaticShape() ||
        table.getDimSize(0) * leastItemsPerRow > items)
      return;
    auto &[elements, rows] = elementsAndRows[add.getIndices()[0]];
    elements += sizeOf(add.getValue().getType());
    rows = std::max(rows, table.getDimSize(0));
  });
  for (auto [index, added] : elementsAndRows)
    if (added.first >= leastAddedElements &&
        !isInOrder(index, kernel.getItem()) &&
        weightsBefore(index, kernel.getItem()) == 0)
      return RowKey{kernel, index, added.second};
  return std::nullopt;
}

Value RowKey::create(SlotBuilder &builder, Value item) const {
  KernelOp source = kernel;
  IRMapping copies;
  copies.map(source.getItem(), item);
  return arith::MinUIOp::create(
      builder, recompute(builder, index, source.getBody(), copies),
      builder.index(rows - 1));
}

std::optional<GroupKey> GroupKey::choose(tile::KernelOp kernel) {
  std::optional<GroupKey> key = keyOfProducts(kernel);
  return key ? key : keyOfBranches(kernel);
}

int64_t GroupKey::countGroups() const {
  int64_t choices = std::ssize(parts) + 1;
  return sizes.empty() ? choices * choices : llvm::product_of(sizes);
}

Value GroupKey::create(SlotBuilder &builder, Value index) const {
  tile::KernelOp source = kernel;
  IRMapping copies;
  copies.map(source.getIndex(), index);
  auto values = llvm::map_to_vector(parts, [&](Value part) {
    return recompute(builder, part, source.getBody(), copies);
  });
  Value group = builder.index(0);
  if (!sizes.empty()) {
    for (auto [given, size] : llvm::zip_equal(values, sizes))
      group = builder.add(
          builder.multiply(group, size),
          arith::MinUIOp::create(builder, given, builder.index(size - 1)));
    return group;
  }
  // The first and the last branch that is taken tell apart all choices of one
  // or two experts.
  auto lastTaken = [&](auto &&conditions) {
    Value last = group;
    for (auto [number, holds] : llvm::enumerate(conditions))
      last = arith::SelectOp::create(builder, holds, builder.index(number + 1),
                                     last);
    return last;
  };
  Value first = lastTaken(llvm::reverse(values));
  return builder.add(builder.multiply(first, std::ssize(values) + 1),
                     lastTaken(values));
}
