// The launches that list items in the order of their groups.

#include "CountingSort.h"

#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Schedule/LaunchKind.h"

#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

static constexpr int64_t shortestWindow = 4096;

/// One item adds up this many counters in no time.
static constexpr int64_t leastFanOut = 64;

namespace {

/// Each window has a counter for each group, and the counters
/// lie in rows, so that two short sums give the items before any one.
class GroupSorter {
public:
  GroupSorter(const ItemsToSort &what, SymbolTable &symbols)
      : what(what), kernel(what.kernel), symbols(symbols),
        builder(what.loc, kernel), items(what.items) {
    int64_t groups = what.groups;
    window = std::clamp(itemsPerCounter * groups,
                        std::min(shortestWindow, items), items);
    fanOut = std::clamp<int64_t>(std::sqrt(groups),
                                 std::min(leastFanOut, groups), groups);
    rowsPerWindow = llvm::divideCeil(groups, fanOut);
    rows = rowsPerWindow * llvm::divideCeil(items, window);
  }

  CountingSort run() {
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

    for (tile::KernelOp launch : sort.launches)
      simplify(launch);
    return {counts, starts, order, sort.launches};
  }

private:
  TensorOp addScratch(StringRef word, int64_t length) {
    builder.setInsertionPoint(kernel);
    auto tensor = TensorOp::create(builder, Role::Scratch,
                                   (kernel.getName() + "." + word).str(),
                                   stackedType(builder.getI32Type(), length));
    symbols.insert(tensor);
    return tensor;
  }

  /// Makes a launch of so many items, moves into it, and gives its index.
  Value begin(StringRef word, int64_t count) {
    builder.setInsertionPoint(kernel);
    return sort.launches
        .emplace_back(builder.beginLaunch(kernel.getName() + "." + word, count,
                                          LaunchKind::Sort, symbols))
        .getIndex();
  }

  /// The same for the items that are sorted.
  Value beginOverItems(StringRef word) {
    Value index = begin(word, items);
    Operation *yield = sort.launches.back().getCount().front().getTerminator();
    SlotBuilder counter(builder.getLoc(), yield);
    Value asked = what.createCount(counter);
    yield->setOperand(
        0, arith::MinSIOp::create(counter, asked, yield->getOperand(0)));
    return index;
  }

  Value createKey(Value index) {
    Value group = what.createGroup(builder, index);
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

  const ItemsToSort &what;
  SymbolOpInterface kernel;
  SymbolTable &symbols;
  SlotBuilder builder;
  int64_t items, window = 0, fanOut = 0, rowsPerWindow = 0, rows = 0;
  CountingSort sort;
};

} // namespace

CountingSort schedule::addCountingSort(const ItemsToSort &what,
                                       SymbolTable &symbols) {
  return GroupSorter(what, symbols).run();
}
