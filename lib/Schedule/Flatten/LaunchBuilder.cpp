// Writes a tile.kernel for each stage, and the scratch traffic between them.

#include "LaunchBuilder.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

static bool isBelow(Value index, Value limit) {
  Loop loop(index.getParentBlock()->getParentOp());
  return loop && loop.getIndex() == index && isAtMost(loop.getCount(), limit);
}

namespace {

class LaunchBuilder;

/// What the launches of one kernel share.
struct Shared {
  Replacement &replacement;
  const Layouts &layouts;
  const Stages &stages;
  const PrefixSums &sums;
  /// The launches so far. They stay open, so that a later one can ask them to
  /// store a value.
  SmallVector<std::unique_ptr<LaunchBuilder>> launches{};
  /// A row an item for a value, or a row a slot for a spread array.
  DenseMap<Value, TensorOp> stored{};
  /// For each packed layout so far, each item's first slot.
  llvm::MapVector<const Layout *, TensorOp> offsets{};
  /// For those that are launched over, each slot's item.
  DenseMap<const Layout *, TensorOp> owners{};
};

/// Values of the original kernel come in, and values of the launch go out.
class LaunchBuilder {
public:
  LaunchBuilder(Shared &shared, unsigned stage)
      : shared(shared), sums(shared.sums), stage(stage),
        kernel(shared.replacement.getKernel()),
        builder(kernel.getLoc(), kernel.getContext()) {}

  void buildOverItems(const Stage &work) {
    item = begin(
        LaunchKind::Items, shared.layouts.getItems(),
        [&](SlotBuilder &count) { return sums.createItems(count, stage); });
    if (!work.places.empty())
      place(work.places);
    for (Operation *op : work.ops) {
      if (auto exchange = dyn_cast<plan::ExchangeOp>(op))
        readFromMembers(exchange);
      else
        needsLayout(op) ? copySpreading(op) : copy(op);
    }
    for (const Layout *layout : work.counts) {
      store(layout->count);
      sums.addCount(builder, *layout, item, get(layout->count));
    }
  }

  void buildOverSamples(MapOp map) {
    const Layout &layout = shared.layouts.of(map);
    slot = begin(LaunchKind::Samples, layout.capacity, [&](SlotBuilder &count) {
      return sums.createSlots(count, stage, layout);
    });
    item = layout.stride ? builder.divide(slot, *layout.stride)
                         : builder.load(shared.owners.at(&layout), slot);
    sample = layout.stride ? builder.remainder(slot, *layout.stride)
                           : builder.subtract(slot, getOffset(layout));
    sampleLayout = &layout;
    values.map(map.getIndex(), sample);
    // A row is stored as soon as it is known, which ends its life.
    auto storeRowsOf = [&](function_ref<bool(Value)> isKnown) {
      for (auto [array, row] :
           llvm::zip_equal(map.getResults(), map.getYield()->getOperands()))
        if (!shared.stored.contains(array) && isKnown(row) && isSpread(array))
          storeRow(array, slot, get(row));
    };
    for (Operation &op : map.getBody()->without_terminator()) {
      copy(&op);
      storeRowsOf([&](Value row) { return row.getDefiningOp() == &op; });
    }
    storeRowsOf([](Value) { return true; });
  }

private:
  /// Makes the launch, moves into it, and returns its index.
  Value begin(LaunchKind kind, int64_t capacity,
              function_ref<Value(SlotBuilder &)> count) {
    tile::KernelOp launch = shared.replacement.addLaunch(kind, capacity, count);
    builder.setInsertionPoint(launch.getBody()->getTerminator());
    return launch.getIndex();
  }

  /// Finds the item's offsets. What is built afterwards runs only if it fits.
  void place(ArrayRef<const Layout *> layouts) {
    Value items = sums.createItems(builder, stage);
    Value next = builder.add(item, builder.index(1));
    Value isFinal = builder.atMost(items, next);
    Value fits, isLastToFit = isFinal;
    for (const Layout *layout : layouts) {
      TensorOp counts = shared.stored.at(layout->count);
      offsets[layout] = sums.createOffset(builder, *layout, counts, item);
      if (!layout->canOverflow)
        continue;
      Value end = createEnd(*layout),
            capacity = builder.index(layout->capacity);
      Value bundleEnd = addRestOfBundle(end, counts);
      Value room = builder.atMost(bundleEnd, capacity);
      fits = fits ? arith::AndIOp::create(builder, fits, room) : room;
      isLastToFit = arith::OrIOp::create(
          builder, isLastToFit, overflowsNext(end, counts, next, capacity));
      OpBuilder::InsertionGuard guard(builder);
      builder.enterIf(isFinal);
      sums.addDemand(builder, *layout, items, end);
    }
    if (fits)
      builder.enterIf(fits);
    for (const Layout *layout : layouts)
      claimSlots(*layout);

    // Dropping items shortens the layouts that were placed earlier, too.
    SmallVector<std::pair<const Layout *, Value>> ends;
    for (const Layout *layout : llvm::make_first_range(shared.offsets))
      ends.emplace_back(layout, createEnd(*layout));
    OpBuilder::InsertionGuard guard(builder);
    builder.enterIf(isLastToFit);
    sums.setItems(builder, stage, next);
    for (auto [layout, end] : ends)
      sums.setSlots(builder, stage, *layout, end);
  }

  Value createMember() {
    return builder.remainder(item, shared.layouts.getMembers());
  }

  /// Adds the counts of `number` members, from `first` on.
  Value addCounts(Value sum, TensorOp counts, Value first, Value number) {
    MapOp more = builder.map(
        number, shared.layouts.getMembers(), /*stacks=*/false,
        [&](Value i) { return builder.load(counts, builder.add(first, i)); });
    return builder.add(sum, more.getResult(0));
  }

  Value addRestOfBundle(Value end, TensorOp counts) {
    int64_t members = shared.layouts.getMembers();
    if (members == 1)
      return end;
    return addCounts(
        end, counts, builder.add(item, builder.index(1)),
        builder.subtract(builder.index(members - 1), createMember()));
  }

  /// Whether a bundle begins at `next`, and does not fit after `end`.
  Value overflowsNext(Value end, TensorOp counts, Value next, Value capacity) {
    int64_t members = shared.layouts.getMembers();
    if (members == 1)
      return builder.less(capacity,
                          builder.add(end, builder.load(counts, next)));
    // For any other member this adds nothing, and its own slots fit.
    Value number = arith::SelectOp::create(
        builder, builder.atMost(builder.index(members - 1), createMember()),
        builder.index(members), builder.index(0));
    return builder.less(capacity, addCounts(end, counts, next, number));
  }

  void readFromMembers(plan::ExchangeOp exchange) {
    TensorOp rows =
        shared.launches[shared.stages.sourceOf(exchange)]->storeAnew(
            exchange.getInput());
    int64_t size = exchange.getType().getDimSize(0),
            stride = exchange.getStride();
    Value digit =
        builder.remainder(builder.divide(createMember(), stride), size);
    Value first = builder.subtract(item, builder.multiply(digit, stride));
    MapOp all =
        builder.map(builder.index(size), size, /*stacks=*/true, [&](Value i) {
          return builder.load(rows,
                              builder.add(first, builder.multiply(i, stride)));
        });
    values.map(exchange.getResult(), all.getResult(0));
  }

  void claimSlots(const Layout &layout) {
    Type index = builder.getI32Type();
    Value offset = getOffset(layout);
    shared.offsets[&layout] = shared.replacement.addColumns(
        "offsets", shared.layouts.getItems(), index);
    builder.store(shared.offsets[&layout], item, offset);
    if (!layout.isLaunched)
      return;
    TensorOp owners = shared.owners[&layout] =
        shared.replacement.addColumns("owners", layout.capacity, index);
    builder.map(get(layout.count), layout.bound, /*stacks=*/false,
                [&](Value i) {
                  builder.store(owners, builder.add(offset, i), item);
                  return Value();
                });
  }

  Value getOffset(const Layout &layout) {
    Value &offset = offsets[&layout];
    if (!offset)
      offset = layout.stride
                   ? builder.multiply(item, *layout.stride)
                   : builder.load(shared.offsets.lookup(&layout), item);
    return offset;
  }

  Value createEnd(const Layout &layout) {
    Value offset = getOffset(layout);
    return builder.add(offset, get(layout.count));
  }

  const Layout &layoutOf(Value array) const {
    return shared.layouts.of(array.getDefiningOp());
  }

  /// Leaves a value of this launch for later ones.
  TensorOp store(Value value) {
    if (TensorOp known = shared.stored.lookup(value))
      return known;
    TensorOp tensor = storeAnew(value);
    return shared.stored[value] = tensor;
  }

  TensorOp storeAnew(Value value) {
    TensorOp tensor = shared.replacement.addColumns(
        "values", shared.layouts.getItems(), value.getType());
    builder.store(tensor, item, get(value));
    return tensor;
  }

  /// The tensor in which an earlier launch leaves a value.
  TensorOp fetch(Value value) {
    return shared.launches[*shared.stages.of(value.getDefiningOp())]->store(
        value);
  }

  void storeRow(Value array, Value at, Value row) {
    shared.stored[array] = shared.replacement.addColumns(
        "rows", layoutOf(array).capacity, row.getType());
    builder.store(shared.stored[array], at, row);
  }

  /// Copies a loop, and makes it store the rows that it stacks.
  void copySpreading(Operation *op) {
    Value offset = getOffset(shared.layouts.of(op));
    copy(op);
    Loop loop(values.lookup(op));
    Operation *yield = loop.getBody()->getTerminator();
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(yield);
    Value at = builder.add(offset, loop.getIndex());
    for (OpResult array : op->getResults())
      if (isSpread(array))
        storeRow(array, at, yield->getOperand(array.getResultNumber()));
  }

  bool isTopLevel(Value value) {
    return value.getParentBlock() == kernel.getBody();
  }

  /// Whether a value comes from an earlier launch.
  bool isRemote(Value value) {
    return isTopLevel(value) && value != kernel.getItem() &&
           shared.stages.of(value.getDefiningOp()).value_or(stage) != stage;
  }

  /// The value, at the top level of this launch.
  Value get(Value value) {
    if (values.contains(value))
      return values.lookup(value);
    if (value == kernel.getItem())
      values.map(value, shared.replacement.createItem(
                            builder,
                            builder.divide(item, shared.layouts.getMembers())));
    else if (!isRemote(value))
      copy(value.getDefiningOp());
    else if (isSpread(value))
      values.map(value, loadWhole(value));
    else
      values.map(value, builder.load(fetch(value), item));
    return values.lookup(value);
  }

  Value loadWhole(Value array) {
    Loop loop(array.getDefiningOp());
    Value offset = getOffset(layoutOf(array));
    auto loadRow = [&](Value i) {
      return builder.load(shared.stored.at(array), builder.add(offset, i));
    };
    return builder
        .map(get(loop.getLength()), loop.getBound(), /*stacks=*/true, loadRow)
        .getResult(0);
  }

  /// Copies an op. An `extract` from a remote array loads just its row.
  void copy(Operation *op) {
    if (isa<plan::MemberOp>(op))
      return values.map(op->getResult(0), createMember());
    SmallVector<ExtractOp> reads;
    op->walk([&](Operation *user) {
      auto read = dyn_cast<ExtractOp>(user);
      bool loadsRow = read && isRemote(read.getArray());
      if (loadsRow)
        reads.push_back(read);
      for (Value operand : user->getOperands().drop_front(loadsRow))
        if (isTopLevel(operand))
          get(operand);
    });
    Operation *clone = builder.clone(*op, values);
    for (ExtractOp read : reads)
      replaceByLoad(read, clone);
  }

  /// Replaces the copy of `read`, which is `clone` or lies inside it.
  void replaceByLoad(ExtractOp read, Operation *clone) {
    OpBuilder::InsertionGuard guard(builder);
    auto copied = values.lookup(read.getResult()).getDefiningOp<ExtractOp>();
    Value array = read.getArray(), index = copied.getIndex(), row;
    if (isSpread(array)) {
      const Layout &layout = layoutOf(array);
      Value length = Loop(array.getDefiningOp()).getLength();
      builder.setInsertionPoint(clone);
      Value offset = getOffset(layout);
      Value limit = isBelow(read.getIndex(), length) ? Value() : get(length);

      builder.setInsertionPoint(copied);
      bool isOwn = &layout == sampleLayout && index == sample;
      Value at = isOwn ? slot : builder.add(offset, index);
      // Past the item's own rows, read outside the tensor, which gives zero.
      if (limit)
        at = arith::SelectOp::create(builder, builder.less(index, limit), at,
                                     builder.index(-1));
      row = builder.load(shared.stored.at(array), at);
    } else {
      builder.setInsertionPoint(copied);
      row = builder.load(fetch(array), {item, index});
    }
    copied.replaceAllUsesWith(row);
    copied.erase();
    values.map(read.getResult(), row);
  }

  Shared &shared;
  const PrefixSums &sums;
  unsigned stage;
  KernelOp kernel;
  SlotBuilder builder;
  IRMapping values;
  DenseMap<const Layout *, Value> offsets;
  /// The item's index among those in flight.
  Value item;
  /// In a launch over samples: its layout, the slot, and the slot's place among
  /// the item's.
  const Layout *sampleLayout = nullptr;
  Value slot, sample;
};

} // namespace

void schedule::addLaunches(Replacement &replacement, const Layouts &layouts,
                           const Stages &stages, const PrefixSums &sums) {
  Shared shared{replacement, layouts, stages, sums};
  for (auto [number, stage] : llvm::enumerate(stages.getAll())) {
    LaunchBuilder &launch = *shared.launches.emplace_back(
        std::make_unique<LaunchBuilder>(shared, number));
    if (stage.samples)
      launch.buildOverSamples(stage.samples);
    else
      launch.buildOverItems(stage);
  }
}
