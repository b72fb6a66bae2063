// Grouped products whose groups are so large that a block can keep to one.

#include "LargeGroups.h"

#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Tile/Segments.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A block fetches a segment's matrices, and adds to their gradients. So a
/// segment has an item for every few weights, within these limits.
static constexpr int64_t weightsPerItemOfSegment = 16, shortestSegment = 512,
                         longestSegment = 2048;

/// A launch may have room for many more items than it gets.
static constexpr int64_t mostExpectedItems = 1 << 18;

/// Whether they pick whole matrices at one index, from equally long tables.
static bool pickAlike(ArrayRef<Operation *> products) {
  return llvm::all_of(products, [&](Operation *product) {
    RankedTensorType table = contentsOf(product->getOperand(0));
    return table.getRank() == 3 &&
           table == tensorOf(product->getOperand(0)).getType() &&
           llvm::equal(groupOf(product), groupOf(products[0])) &&
           table.getDimSize(0) ==
               contentsOf(products[0]->getOperand(0)).getDimSize(0) &&
           !tile::isExact(product);
  });
}

static SmallVector<Operation *> groupedProductsOf(tile::KernelOp kernel) {
  SmallVector<Operation *> products;
  kernel.getBody()->walk([&](Operation *op) {
    if (isGrouped(op))
      products.push_back(op);
  });
  return products;
}

bool schedule::canKeepToGroups(const GroupKey &key) {
  SmallVector<Operation *> products = groupedProductsOf(key.kernel);
  // A tensor has one address in a launch.
  DenseSet<TensorOp> sums;
  for (Operation *product : products)
    if (isa<OuterAddOp>(product))
      sums.insert(tensorOf(product->getOperand(0)));
  bool isOnlySummed = true;
  tile::KernelOp(key.kernel).walk([&](Operation *op) {
    if (isa<SinkOp, TableOp>(op) && sums.contains(tensorOf(op->getResult(0))))
      isOnlySummed &= llvm::all_of(op->getUsers(), isGrouped);
  });
  DenseSet<TensorOp> written = analysis::writtenTensors(key.kernel);
  auto isNarrowable = [&](Operation *op) {
    return isa<OuterAddOp>(op) ||
           !written.contains(tensorOf(op->getOperand(0)));
  };
  int64_t items = std::min<int64_t>(*tile::KernelOp(key.kernel).getMaxItems(),
                                    mostExpectedItems);
  return llvm::any_of(products, llvm::IsaPred<LinearOp>) && isOnlySummed &&
         pickAlike(products) && llvm::equal(groupOf(products[0]), key.parts) &&
         key.countGroups() * shortestSegment <= items &&
         !narrowType(key.kernel).isF32() &&
         llvm::all_of(products, isNarrowable);
}

TensorOp schedule::listSegments(const GroupKey &key, CountingSort &sort,
                                int64_t spread, SymbolTable &symbols) {
  tile::KernelOp kernel = key.kernel;
  int64_t weights = 0, groups = key.countGroups() + 1;
  for (Operation *product : groupedProductsOf(kernel))
    weights += sizeOf(rowType(contentsOf(product->getOperand(0))));
  int64_t length = std::clamp<int64_t>(
      llvm::bit_floor<uint64_t>(weights / weightsPerItemOfSegment),
      shortestSegment, longestSegment);
  int64_t most = llvm::divideCeilSigned(*kernel.getMaxItems(), length);

  SlotBuilder builder(key.parts[0].getLoc(), kernel);
  auto list = TensorOp::create(
      builder, Role::Scratch, (kernel.getSymName() + ".segments").str(),
      RankedTensorType::get({most + groups, tile::SegmentFields},
                            builder.getI32Type()));
  symbols.insert(list);
  Value group =
      sort.launches
          .emplace_back(builder.beginLaunch(kernel.getSymName() + ".divide",
                                            groups, LaunchKind::Sort, symbols))
          .getIndex();
  auto startOf = [&](Value which) {
    return builder.load(sort.starts, builder.multiply(which, spread));
  };
  auto endOf = [&](Value which) {
    return startOf(builder.add(which, builder.index(1)));
  };
  auto countSegments = [&](Value which) {
    Value items = builder.subtract(endOf(which), startOf(which));
    return builder.divide(builder.add(items, builder.index(length - 1)),
                          length);
  };
  Value before =
      builder.map(group, groups, /*stacks=*/false, countSegments).getResult(0);
  Value start = startOf(group), end = endOf(group);
  builder.map(countSegments(group), most, /*stacks=*/false, [&](Value each) {
    Value first = builder.add(start, builder.multiply(each, length));
    Value last = arith::MinUIOp::create(
        builder, builder.add(first, builder.index(length)), end);
    builder.store(list, builder.add(before, each),
                  StackOp::create(builder, ValueRange{group, first, last}));
    return Value();
  });
  simplify(sort.launches.back());
  return list;
}

template <typename Handle, typename HandleType>
static Value viewOfGroup(ImplicitLocOpBuilder &builder, TensorOp tensor) {
  RankedTensorType all = tensor.getType();
  auto view =
      Handle::create(builder,
                     HandleType::get(builder.getContext(),
                                     all.clone(all.getShape().drop_front())),
                     tensor.getSymName());
  view->setAttr(ofGroup, builder.getUnitAttr());
  return view;
}

void schedule::keepToGroups(tile::KernelOp kernel, TensorOp segments,
                            GroupCopies &copies) {
  kernel->setAttr(tile::segmentsName, FlatSymbolRefAttr::get(segments));
  for (Operation *op : groupedProductsOf(kernel)) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (auto outer = dyn_cast<OuterAddOp>(op)) {
      outer.getSinkMutable().assign(
          viewOfGroup<SinkOp, SinkType>(builder, tensorOf(outer.getSink())));
      outer.getIndicesMutable().clear();
      continue;
    }
    auto product = cast<LinearOp>(op);
    GroupCopies::Copy copy = copies.of(product);
    Value result = tile::MmaOp::create(
        builder, product.getType(),
        viewOfGroup<TableOp, TableType>(builder, copy.packed),
        product.getInput());
    if (copy.units)
      result = tile::ScaleOp::create(
          builder, result.getType(), result,
          GatherOp::create(builder,
                           viewOfGroup<TableOp, TableType>(builder, copy.units),
                           ValueRange()),
          IntegerAttr());
    product.replaceAllUsesWith(result);
    product.erase();
  }
  simplify(kernel);
}
