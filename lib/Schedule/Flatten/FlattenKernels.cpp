// flatten-kernels: turns kernels into launches, and programs into plans.

#include "phasec/Schedule/Passes.h"

#include "../GroupKeys.h"
#include "LaunchBuilder.h"
#include "Prepare.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_FLATTENKERNELS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Adds a last launch, of one item, that says how much was done. Unlike the
/// others it runs even if there are no items.
static SlotBuilder beginReport(Replacement &replacement) {
  tile::KernelOp launch = replacement.addLaunch(
      LaunchKind::Report, 1, [](SlotBuilder &count) { return count.index(1); });
  return {launch.getLoc(), launch.getBody()->getTerminator()};
}

static void storeReport(SlotBuilder &builder, KernelOp kernel,
                        ValueRange fields) {
  auto report = SymbolTable::lookupNearestSymbolFrom<TensorOp>(
      kernel, kernel.getReportAttr());
  for (auto [position, field] : llvm::enumerate(fields))
    builder.store(report, builder.index(position), field);
}

/// A ray loop that stays inside its item has no slots to count. It adds its
/// samples to a counter instead, which this gives; null if there is no such
/// loop.
static TensorOp countUnsplitSamples(Replacement &replacement) {
  KernelOp kernel = replacement.getKernel();
  TensorOp counter;
  if (!kernel.getReport())
    return counter;
  for (Operation *loop : findRayLoops(*kernel.getBody())) {
    bool trains = false;
    loop->walk([&](Operation *op) {
      trains |= isa<ScatterOp, OuterAddOp>(op) && workOf(op).isHeavy();
    });
    if (!trains || !hasSamples(loop).value_or(false) ||
        (partitionOf(kernel) && isSampleMap(loop)))
      continue;
    if (!counter)
      counter = replacement.addCounters("kept", 1);
    SlotBuilder builder(loop->getLoc(), loop);
    builder.store(counter, builder.index(0), Loop(loop).getCount(),
                  Combine::Add);
  }
  return counter;
}

/// Sorting takes scratch for each item, so a call that may be sorted runs this
/// many at a time.
static constexpr int64_t mostSortedItems = 1 << 20;

static void flattenWhole(Replacement &replacement, bool isChunked,
                         bool sortsRows) {
  KernelOp kernel = replacement.getKernel();
  TensorOp unsplit = countUnsplitSamples(replacement);
  auto createItems = [&](SlotBuilder &count) -> Value {
    Value asked = replacement.createAsked(count);
    return isChunked ? arith::MinSIOp::create(count, asked,
                                              count.index(mostSortedItems))
                     : asked;
  };
  std::optional<int64_t> items =
      isChunked ? mostSortedItems : kernel.getMaxItems();
  if (std::optional<RowKey> key = RowKey::choose(kernel, items.value_or(0));
      key && sortsRows)
    replacement.sortItems(*key, *items);
  tile::KernelOp launch =
      replacement.addLaunch(LaunchKind::Whole, items, createItems);
  SlotBuilder builder(kernel.getLoc(), launch.getBody()->getTerminator());
  IRMapping values;
  values.map(kernel.getItem(),
             replacement.createItem(builder, launch.getIndex()));
  for (Operation &op : kernel.getBody()->without_terminator())
    builder.clone(op, values);

  if (kernel.getReport()) {
    SlotBuilder report = beginReport(replacement);
    Value ran = replacement.createAsked(report);
    Value kept = unsplit ? report.load(unsplit, report.index(0)) : ran;
    storeReport(report, kernel, {ran, kept, report.index(0)});
  }
}

/// Whether a layout's samples are among those of another that is kept.
static bool isPartOfKept(const Layout &layout) {
  return layout.parent &&
         (layout.parent->isKept || isPartOfKept(*layout.parent));
}

/// Adds one micro-batch's report to those before it, and gives the whole.
static void addMicroBatch(SlotBuilder &builder, TensorOp progress,
                          int64_t microBatches, MutableArrayRef<Value> fields) {
  // A micro-batch's demand is that of all the items that are left.
  fields[Demand] = builder.divide(fields[Demand], microBatches);
  for (auto [position, field] : llvm::enumerate(fields)) {
    Value before = builder.load(progress, builder.index(position));
    field = position == Demand ? arith::MaxSIOp::create(builder, before, field)
                               : builder.add(before, field);
  }
  for (auto [position, field] : llvm::enumerate(fields))
    builder.store(progress, builder.index(position), field);
}

/// A micro-batch counts the samples of every item that it tries. So that the
/// work does not grow with the square of the items, the next tries few more
/// than fitted.
static void limitNextMicroBatch(SlotBuilder &builder, TensorOp progress,
                                Value tried, Value ran) {
  Value more = arith::SelectOp::create(builder, builder.less(ran, tried),
                                       builder.divide(ran, 8), ran);
  builder.store(progress, builder.index(ItemsToTry), builder.add(ran, more));
}

namespace {

/// How often a kernel's launches run: `times`, or if `leastItems` is set, until
/// all its items have. See `plan.repeat`.
struct MicroBatches {
  int64_t times = 1;
  std::optional<int64_t> leastItems;
  /// Whether one may run more than `leastItems`.
  bool vary = false;
  /// For a call whose samples always fit, the items of a chunk.
  std::optional<int64_t> chunkItems;
};

} // namespace

static MicroBatches chooseMicroBatches(KernelOp kernel, const Layouts &layouts,
                                       bool itemsAreGiven) {
  if (!kernel.getReport())
    return {};
  if (!itemsAreGiven)
    return {.times = partitionOf(kernel).getMicroBatches()};
  int64_t least = layouts.getLeastItems() / layouts.getMembers();
  if (least >= int64_t(*kernel.getMaxItems()))
    return {};
  return {.leastItems = least,
          .vary = least < layouts.getItems() / layouts.getMembers()};
}

static MicroBatches flattenInStages(Replacement &replacement,
                                    bool itemsAreGiven, bool sortsRows) {
  KernelOp kernel = replacement.getKernel();
  TensorOp unsplit = countUnsplitSamples(replacement);
  prepareForFlattening(kernel);
  Layouts layouts(kernel);
  MicroBatches microBatches =
      chooseMicroBatches(kernel, layouts, itemsAreGiven);
  if (microBatches.times > 1 || microBatches.leastItems)
    replacement.useMicroBatches();
  bool runsAll =
      llvm::none_of(layouts.getAll(), std::mem_fn(&Layout::canOverflow));
  int64_t inFlight = layouts.getItems() / layouts.getMembers();
  if (std::optional<RowKey> key = RowKey::choose(kernel, inFlight);
      key && runsAll && sortsRows)
    replacement.sortItems(*key, inFlight);
  Stages stages(kernel, layouts);
  PrefixSums sums(replacement, layouts, stages);
  addLaunches(replacement, layouts, stages, sums);
  if (replacement.getCall() && runsAll)
    return {.chunkItems = inFlight};
  if (!replacement.getCall() && !kernel.getReport())
    return microBatches;

  SlotBuilder builder = beginReport(replacement);
  unsigned end = stages.getAll().size();
  auto itemsAt = [&](unsigned stage) {
    return builder.divide(sums.createItems(builder, stage),
                          layouts.getMembers());
  };
  Value items = itemsAt(end);
  if (TensorOp call = replacement.getCall()) {
    builder.store(call, builder.index(ItemsDone), items);
    return microBatches;
  }
  Value kept = unsplit ? builder.load(unsplit, builder.index(0)) : Value();
  for (const Layout &layout : layouts.getAll())
    if (layout.isKept && !isPartOfKept(layout)) {
      Value slots = sums.createSlots(builder, end, layout);
      kept = kept ? builder.add(kept, slots) : slots;
    }
  Value fields[] = {items, kept ? kept : items, sums.createDemand(builder)};
  if (TensorOp progress = replacement.getProgress()) {
    Value tried = itemsAt(0);
    addMicroBatch(builder, progress, partitionOf(kernel).getMicroBatches(),
                  fields);
    if (microBatches.vary)
      limitNextMicroBatch(builder, progress, tried, items);
  }
  storeReport(builder, kernel, ArrayRef(fields));
  return microBatches;
}

static LogicalResult checkReport(KernelOp kernel, SymbolTable &symbols) {
  if (!kernel.getReport())
    return success();
  auto report = symbols.lookup<TensorOp>(*kernel.getReport());
  Type expected = stackedType(kernel.getItem().getType(), ReportFields);
  if (report && report.getType() == expected)
    return success();
  return kernel.emitOpError() << "needs a report of " << expected;
}

/// The last program that runs the kernel, or null.
static ProgramOp findProgram(KernelOp kernel) {
  ProgramOp found;
  for (auto program : kernel->getParentOfType<ModuleOp>().getOps<ProgramOp>())
    if (llvm::is_contained(program.getKernels(),
                           FlatSymbolRefAttr::get(kernel.getSymNameAttr())))
      found = program;
  return found;
}

/// Whether this is a training step that may drop none of its items, because
/// they are the caller's rows or a fixed set. Other steps draw theirs.
static bool hasGivenItems(KernelOp kernel) {
  if (!kernel.getReport())
    return false;
  ProgramOp program = findProgram(kernel);
  return (program && !program.getInputs().empty()) ||
         constantOf(kernel.getCount().front().back().getOperand(0));
}

/// Makes the `call` tensor of a kernel without a count.
static TensorOp addCall(KernelOp kernel, SymbolTable &symbols) {
  ProgramOp program = findProgram(kernel);
  StringRef name = program ? program.getName() : kernel.getSymName();
  OpBuilder builder(kernel);
  auto call = TensorOp::create(builder, kernel.getLoc(), Role::Derived,
                               (name + ".call").str(),
                               stackedType(builder.getI32Type(), CallFields));
  symbols.insert(call);
  return call;
}

namespace {

/// What a program needs to know of a flattened kernel.
struct Flattened {
  /// Tensors to clear and `tile.kernel`s to launch.
  SmallVector<Operation *> steps;
  TensorOp call;
  bool isChunked = false;
  /// Set if the steps are taken several times.
  TensorOp progress;
  MicroBatches microBatches;
  /// Set if its items are given.
  std::optional<uint64_t> maxItems;
};

} // namespace

static FailureOr<Flattened> flatten(KernelOp kernel, bool sortsRows,
                                    SymbolTable &symbols) {
  if (failed(checkReport(kernel, symbols)))
    return failure();
  TensorOp call = kernel.getMaxItems() ? TensorOp() : addCall(kernel, symbols);
  bool itemsAreGiven = hasGivenItems(kernel);
  // A lone launch takes the kernel's name.
  symbols.remove(kernel);
  Replacement replacement(kernel, call, symbols);
  bool isDivided = partitionOf(kernel) &&
                   (plan::bundleOf(kernel) > 1 ||
                    llvm::any_of(*kernel.getBody(), [](Operation &op) {
                      return isSampleMap(&op);
                    }));
  bool isChunked =
      call && (isDivided || choosesWeights(kernel) ||
               (sortsRows && RowKey::choose(kernel, mostSortedItems)));
  MicroBatches microBatches;
  if (isDivided) {
    microBatches = flattenInStages(replacement, itemsAreGiven, sortsRows);
  } else {
    flattenWhole(replacement, isChunked, sortsRows);
    if (isChunked)
      microBatches.chunkItems = mostSortedItems;
  }
  if (failed(replacement.checkSizes()))
    return failure();
  for (Operation *step : replacement.getSteps())
    if (isDivided && isa<tile::KernelOp>(step))
      simplify(step);
  return Flattened{llvm::to_vector(replacement.getSteps()),
                   call,
                   isChunked,
                   replacement.getProgress(),
                   microBatches,
                   itemsAreGiven ? kernel.getMaxItems() : std::nullopt};
}

static void addRepeat(ImplicitLocOpBuilder &builder, const Flattened &kernel) {
  auto repeat = plan::RepeatOp::create(builder, kernel.steps.size(), nullptr,
                                       nullptr, nullptr);
  if (kernel.microBatches.leastItems)
    repeat.setLeastItems(kernel.microBatches.leastItems);
  else
    repeat.setTimes(kernel.microBatches.times);
  if (TensorOp progress = kernel.progress; kernel.microBatches.vary)
    repeat.setProgress(progress.getSymName());
}

static void replaceProgram(ProgramOp program,
                           const DenseMap<StringAttr, Flattened> &flattened) {
  ImplicitLocOpBuilder builder(program.getLoc(), program);
  auto plan = plan::ProgramOp::create(
      builder, program.getName(), program.getInputs(), program.getOutputs(),
      /*call=*/nullptr, /*chunked=*/false,
      /*max_items=*/nullptr, /*chunk_items=*/nullptr);
  builder.createBlock(&plan.getRegion());
  for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>()) {
    const Flattened &kernel = flattened.at(name.getAttr());
    if (TensorOp call = kernel.call) {
      plan.setCall(call.getSymName());
      plan.setChunked(kernel.isChunked);
      plan.setChunkItems(kernel.microBatches.chunkItems);
    }
    if (kernel.maxItems)
      plan.setMaxItems(kernel.maxItems);
    if (TensorOp progress = kernel.progress)
      plan::ClearOp::create(builder, progress.getSymName());
    for (Operation *step : kernel.steps) {
      StringRef symbol = SymbolTable::getSymbolName(step);
      if (isa<TensorOp>(step))
        plan::ClearOp::create(builder, symbol);
      else
        plan::LaunchOp::create(builder, symbol);
    }
    if (kernel.progress)
      addRepeat(builder, kernel);
  }
  program.erase();
}

namespace {

struct FlattenKernelsPass
    : schedule::impl::FlattenKernelsBase<FlattenKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    DenseMap<StringAttr, Flattened> flattened;
    for (KernelOp kernel : llvm::to_vector(module.getOps<KernelOp>())) {
      FailureOr<Flattened> result = flatten(kernel, sortsRows, symbols);
      if (failed(result))
        return signalPassFailure();
      flattened[kernel.getSymNameAttr()] = std::move(*result);
      kernel.erase();
    }
    for (ProgramOp program : llvm::to_vector(module.getOps<ProgramOp>()))
      replaceProgram(program, flattened);
  }
};

} // namespace
