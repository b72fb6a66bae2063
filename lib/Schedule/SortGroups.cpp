// sort-groups: runs a launch's items in the order of the matrices that they
// pick. A grouped product is right in any order, but a warp or a SIMD vector
// runs it once for each matrix among its items.

#include "phasec/Schedule/Passes.h"

#include "Flatten/SlotBuilder.h"
#include "RayLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Plan/Steps.h"
#include "phasec/Schedule/LaunchKind.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

#include <cmath>

namespace phasec::schedule {
#define GEN_PASS_DEF_SORTGROUPS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Items are sorted within windows that hold about this many for each matrix.
/// In a longer one they would only queue for the same counters.
static constexpr int64_t itemsPerGroup = 256, shortestWindow = 4096;

/// One item adds up this many counters in no time.
static constexpr int64_t leastFanOut = 64;

/// The sizes of the axes that a product's indices pick along.
static ArrayRef<int64_t> groupShapeOf(Operation *product) {
  return contentsOf(product->getOperand(0)).getShape().drop_back(2);
}

/// Whether an earlier launch could work out the product's indices, without
/// grouped products of its own, and they differ between items.
static bool canSortBy(Operation *product, tile::KernelOp kernel) {
  SetVector<Value> sources(llvm::from_range, groupOf(product));
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (sources[next] == kernel.getIndex())
      continue;
    if (!op || !isMemoryEffectFree(op) || holdsGroupedProducts(op))
      return false;
    sources.insert_range(inputsOf(op));
  }
  return sources.contains(kernel.getIndex()) &&
         !llvm::is_contained(groupOf(product), kernel.getIndex());
}

/// A product whose indices pick the most weights; null if sorting cannot help.
static Operation *chooseKey(tile::KernelOp kernel) {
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
           !canSortBy(known.first, kernel);
  });
  return weights.empty()
             ? nullptr
             : llvm::max_element(weights, llvm::less_second())->first;
}

namespace {

/// A counting sort. Each window has a counter for each matrix, and the counters
/// lie in rows, so that two short sums give the items before any one.
class GroupSorter {
public:
  GroupSorter(tile::KernelOp kernel, Operation *product, SymbolTable &symbols)
      : kernel(kernel), product(product), symbols(symbols),
        builder(product->getLoc(), kernel), items(*kernel.getMaxItems()) {
    int64_t groups = llvm::product_of(groupShapeOf(product));
    window = std::clamp(itemsPerGroup * groups, std::min(shortestWindow, items),
                        items);
    fanOut = std::clamp<int64_t>(std::sqrt(groups),
                                 std::min(leastFanOut, groups), groups);
    rowsPerWindow = llvm::divideCeil(groups, fanOut);
    rows = rowsPerWindow * llvm::divideCeil(items, window);
  }

  void run() {
    TensorOp counts = addScratch("counts", rows * fanOut),
             keys = addScratch("keys", items),
             ranks = addScratch("ranks", items),
             order = addScratch("order", items);

    Value index = beginOverItems("count"), key = createKey(index);
    builder.store(keys, index, key);
    builder.store(ranks, index,
                  ClaimOp::create(builder, builder.getI32Type(),
                                  SinkOp::create(builder, counts), key));

    TensorOp starts = addStarts(counts);

    index = beginOverItems("place");
    Value start = builder.load(starts, builder.load(keys, index));
    builder.store(order, builder.add(start, builder.load(ranks, index)), index);

    followOrder(order);
    for (tile::KernelOp launch : launches)
      simplify(launch);
    for (plan::LaunchOp step : plan::launchesOf(kernel)) {
      plan::repeatWith(step, 1 + std::ssize(launches));
      builder.setInsertionPoint(step);
      plan::ClearOp::create(builder, counts.getSymName());
      for (tile::KernelOp launch : launches)
        plan::LaunchOp::create(builder, launch.getSymName());
    }
  }

private:
  TensorOp addScratch(StringRef word, int64_t length) {
    builder.setInsertionPoint(kernel);
    auto tensor = TensorOp::create(builder, Role::Scratch,
                                   (kernel.getSymName() + "." + word).str(),
                                   stackedType(builder.getI32Type(), length));
    symbols.insert(tensor);
    return tensor;
  }

  /// Makes a launch of so many items, moves into it, and gives its index.
  Value begin(StringRef word, int64_t count) {
    builder.setInsertionPoint(kernel);
    auto launch = launches.emplace_back(tile::KernelOp::create(
        builder, (kernel.getSymName() + "." + word).str(),
        builder.getI64IntegerAttr(count), nullptr));
    symbols.insert(launch);
    setKind(launch, LaunchKind::Sort);
    builder.createBlock(&launch.getCount());
    YieldOp::create(builder, builder.index(count));
    builder.createBlock(&launch.getBodyRegion(), {}, builder.getI32Type(),
                        builder.getLoc());
    builder.setInsertionPoint(YieldOp::create(builder));
    return launch.getIndex();
  }

  /// The same for the kernel's own items, as far as `max_items`.
  Value beginOverItems(StringRef word) {
    Value index = begin(word, items);
    Operation *yield = launches.back().getCount().front().getTerminator();
    SlotBuilder counter(builder.getLoc(), yield);
    IRMapping copies;
    Block &count = kernel.getCount().front();
    Value asked =
        recompute(counter, count.back().getOperand(0), &count, copies);
    yield->setOperand(
        0, arith::MinSIOp::create(counter, asked, yield->getOperand(0)));
    return index;
  }

  Value createKey(Value index) {
    IRMapping copies;
    copies.map(kernel.getIndex(), index);
    Value group = builder.index(0);
    for (auto [given, size] :
         llvm::zip_equal(groupOf(product), groupShapeOf(product))) {
      Value inside = arith::MinUIOp::create(
          builder, recompute(builder, given, kernel.getBody(), copies),
          builder.index(size - 1));
      group = builder.add(builder.multiply(group, size), inside);
    }
    return builder.add(group, builder.multiply(builder.divide(index, window),
                                               rowsPerWindow * fanOut));
  }

  /// The sum of the `count` elements before `end`.
  Value sumBefore(TensorOp tensor, Value end, Value count, int64_t bound) {
    Value first = builder.subtract(end, count);
    auto read = [&](Value i) {
      return builder.load(tensor, builder.add(first, i));
    };
    return builder.map(count, bound, /*stacks=*/false, read).getResult(0);
  }

  /// For each counter, the place of its first item.
  TensorOp addStarts(TensorOp counts) {
    TensorOp totals, starts = addScratch("starts", rows * fanOut);
    if (rowsPerWindow > 1) {
      totals = addScratch("totals", rows);
      Value row = begin("total", rows);
      Value end = builder.multiply(builder.add(row, builder.index(1)), fanOut);
      builder.store(totals, row,
                    sumBefore(counts, end, builder.index(fanOut), fanOut));
    }
    Value key = begin("offset", rows * fanOut),
          row = builder.divide(key, fanOut);
    Value start = builder.multiply(builder.divide(row, rowsPerWindow), window);
    start = builder.add(
        start, sumBefore(counts, key, builder.remainder(key, fanOut), fanOut));
    if (totals)
      start = builder.add(
          start, sumBefore(totals, row, builder.remainder(row, rowsPerWindow),
                           rowsPerWindow));
    builder.store(starts, key, start);
    return starts;
  }

  void followOrder(TensorOp order) {
    Value index = kernel.getIndex();
    auto uses = llvm::to_vector(llvm::make_pointer_range(index.getUses()));
    builder.setInsertionPointToStart(kernel.getBody());
    Value isSorted = builder.less(index, builder.index(items));
    Value item = arith::SelectOp::create(builder, isSorted,
                                         builder.load(order, index), index);
    for (OpOperand *use : uses)
      use->set(item);
  }

  tile::KernelOp kernel;
  Operation *product;
  SymbolTable &symbols;
  SlotBuilder builder;
  int64_t items, window = 0, fanOut = 0, rowsPerWindow = 0, rows = 0;
  SmallVector<tile::KernelOp> launches;
};

struct SortGroupsPass : schedule::impl::SortGroupsBase<SortGroupsPass> {
  void runOnOperation() override {
    // The order within a group depends on timing, and with it that of sums.
    if (getOperation()->hasAttr(deterministicName))
      return;
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<tile::KernelOp>()))
      if (Operation *product = chooseKey(kernel))
        GroupSorter(kernel, product, symbols).run();
  }
};

} // namespace
