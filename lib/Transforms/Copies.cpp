// The narrow copies of a tensor, and the kernels that keep them up to date.
//
// A *size* is the bits of a float's magnitude with the last one set. Sizes are
// ordered as whole numbers, and zero stands for none.

#include "Copies.h"

#include "phasec/Dialect/Tile/Upkeep.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::transforms;
using namespace phasec::phase;

/// A table's unit is 1 while the largest element has an exponent from the first
/// to the second. Beyond them, it moves this many exponents at a time.
static constexpr int64_t lowestPlain = -9, highestPlain = 14, unitStep = 8;

/// From this size on, memory limits the speed of a sweep. Its items then take
/// several runs each, so that more loads are under way at once.
static constexpr int64_t smallestStreamed = 1 << 21, streamedRuns = 3;

/// No element has this size. It says that the copies missed a write.
static constexpr int64_t missed = INT32_MAX;

/// What is not finite counts as zero, so that it spoils only itself.
Value Copies::sizeOfLargest(UpkeepBuilder &builder, ArrayRef<Value> elements) {
  // Without the sign, adding one to an exponent takes an infinity's round to 0.
  constexpr int64_t step = 1 << 24;
  Value largest = builder.number(step);
  for (Value element : elements) {
    if (copies.empty() && !negativesCount)
      element = arith::MaxNumFOp::create(
          builder, element,
          createZero(builder, builder.getLoc(), element.getType()));
    Value bits = builder.with<arith::ShLIOp>(
        arith::BitcastOp::create(builder, builder.getI32Type(), element), 1);
    largest = arith::MaxUIOp::create(builder, largest,
                                     builder.with<arith::AddIOp>(bits, step));
  }
  largest = builder.with<arith::AddIOp>(largest, -step);
  return builder.with<arith::OrIOp>(builder.with<arith::ShRUIOp>(largest, 1),
                                    1);
}

/// A step writes only a part of a table, so its unit must seldom change.
static Value exponentOfTable(UpkeepBuilder &builder, Value biased) {
  auto stepped = [&](int64_t offset) {
    return builder.with<arith::AndIOp>(
        builder.with<arith::AddIOp>(biased, offset - 127), -unitStep);
  };
  // A large tensor is brought only just into range, which spares its smaller
  // elements. A small one is brought near 1.
  Value down =
      builder.with<arith::MaxSIOp>(stepped(unitStep - 1 - highestPlain), 0);
  Value up = builder.with<arith::MaxSIOp>(stepped(unitStep / 2), -120);
  Value isSmall = builder.compare(arith::CmpIPredicate::ult,
                                  builder.with<arith::AddIOp>(biased, -1),
                                  lowestPlain + 126);
  return arith::SelectOp::create(builder, isSmall, up, down);
}

Value Copies::unitFor(UpkeepBuilder &builder, Value size) {
  Value biased = builder.with<arith::ShRUIOp>(size, 23);
  if (shrinkage)
    biased = builder.with<arith::MinSIOp>(
        builder.with<arith::AddIOp>(biased, 1 + *shrinkage), 253);
  else
    biased = builder.with<arith::AddIOp>(exponentOfTable(builder, biased), 127);
  return arith::BitcastOp::create(builder, builder.getF32Type(),
                                  builder.with<arith::ShLIOp>(biased, 23));
}

static Value roundIn(UpkeepBuilder &builder, Value unit, Value value,
                     Type narrow) {
  if (unit)
    value = tile::ScaleOp::create(
        builder, value.getType(), value,
        tile::createInverse(builder, builder.getLoc(), unit), IntegerAttr());
  return arith::TruncFOp::create(
      builder, valueType(shapeOf(value.getType()), narrow), value);
}

Copies::Copies(TensorOp master, SymbolTable &symbols)
    : master(master), symbols(symbols) {
  Builder types(master);
  written =
      addTensor(".written", RankedTensorType::get({}, types.getI32Type()));
  if (!narrowType(master).isF16())
    return;
  peak = addTensor(".peak", written.getType());
  unit = addTensor(".unit", RankedTensorType::get({}, types.getF32Type()));
}

TensorOp Copies::addTensor(StringRef suffix, RankedTensorType type) {
  OpBuilder builder(master.getContext());
  auto tensor = TensorOp::create(builder, master.getLoc(), Role::Derived,
                                 (master.getSymName() + suffix).str(), type);
  symbols.insert(tensor, std::next(master->getIterator()));
  return tensor;
}

TensorOp Copies::get(int64_t columns, bool transposed) {
  for (const Copy &copy : copies)
    if (copy.columns == columns && copy.transposed == transposed)
      return copy.tensor;
  SmallVector<int64_t> shape(master.getType().getShape());
  if (columns) {
    int64_t rows = sizeOf(master.getType()) / columns;
    shape = {(rows + 15) / 16 * 2, (columns + 15) / 16 * 2, 8, 8};
    shrinkage =
        std::max(shrinkage.value_or(0), tile::shrinkageOf(rows, columns));
    if (transposed)
      std::swap(shape[0], shape[1]);
  }
  StringRef suffix = !columns     ? ".half"
                     : transposed ? ".transposed"
                                  : ".packed";
  TensorOp copy =
      addTensor(suffix, RankedTensorType::get(shape, narrowType(master)));
  copies.push_back({copy, columns, transposed});
  return copy;
}

bool Copies::isLargeTable() {
  return isTable() && sizeOf(master.getType()) >= smallestStreamed;
}

void Copies::bound(bool isRectified) {
  negativesCount |= !isRectified;
  shrinkage = shrinkage.value_or(0);
  master->setAttr(tile::boundName, FlatSymbolRefAttr::get(unit));
}

Value Copies::scale(UpkeepBuilder &builder, Value read) {
  if (!unit)
    return read;
  return tile::ScaleOp::create(builder, read.getType(), read,
                               builder.load(unit), IntegerAttr());
}

/// `position` is in row-major order. It counts runs, if `shape` has any.
Copies::Place Copies::locate(UpkeepBuilder &builder, const Copy &copy,
                             Value position, ArrayRef<int64_t> shape) {
  RankedTensorType view = TensorOp(copy.tensor).getType();
  if (!copy.columns)
    return {view.clone(shape), {position}};
  Value output = builder.with<arith::DivUIOp>(position, copy.columns);
  Value input = builder.with<arith::RemUIOp>(position, copy.columns);
  if (copy.transposed)
    std::swap(output, input);
  // An access outside the master must not land in the padding.
  Value inside = builder.compare(arith::CmpIPredicate::ult, position, shape[0]);
  return {view,
          {builder.with<arith::DivUIOp>(output, 8),
           builder.with<arith::DivUIOp>(input, 8),
           builder.with<arith::RemUIOp>(output, 8),
           arith::SelectOp::create(builder, inside,
                                   builder.with<arith::RemUIOp>(input, 8),
                                   builder.number(8))}};
}

/// In each copy.
void Copies::set(UpkeepBuilder &builder, Value position, Value rounded,
                 ArrayRef<int64_t> shape) {
  for (Copy &copy : copies) {
    auto [view, indices] = locate(builder, copy, position, shape);
    Value sink =
        SinkOp::create(builder, SinkType::get(builder.getContext(), view),
                       copy.tensor.getSymName());
    ScatterOp::create(builder, Combine::Set, sink, indices, rounded);
  }
}

void Copies::follow(Operation *write, bool isSole) {
  UpkeepBuilder builder(master.getLoc(), write);
  // Only the writes that an optimiser would make are repeated.
  auto scatter = dyn_cast<ScatterOp>(write);
  if (!scatter || scatter.getCombine() != Combine::Set ||
      scatter.getIndices().size() != 1 || !scatter.getValue().getType().isF32())
    return builder.store(Combine::Max, written, builder.number(missed));
  Value position = scatter.getIndices()[0], value = scatter.getValue();
  set(builder, position,
      roundIn(builder, unit ? builder.load(unit) : Value(), value,
              narrowType(master)),
      sizeOf(master.getType()));
  if (!unit)
    return;
  // An element that is set again, or lies outside, is not in the master. Then
  // its size says nothing.
  auto kernel = write->getParentOfType<KernelOp>();
  Value size = sizeOfLargest(builder, value);
  if (!isSole || position != kernel.getItem() ||
      std::cmp_greater(kernel.getMaxItems().value_or(INT64_MAX),
                       sizeOf(master.getType())))
    size = builder.number(missed);
  builder.store(Combine::Max, written, size);
}

/// If the largest that was written calls for the present unit, so does the
/// largest of all.
Value Copies::isStale(UpkeepBuilder &builder) {
  Value size = builder.load(written);
  Value stale = builder.compare(arith::CmpIPredicate::eq, size, missed);
  if (!unit)
    return stale;
  Value differs =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                            unitFor(builder, size), builder.load(unit));
  return arith::OrIOp::create(
      builder, stale,
      arith::AndIOp::create(builder,
                            builder.compare(arith::CmpIPredicate::ne, size, 0),
                            differs));
}

KernelOp Copies::createReset(bool expires) {
  UpkeepBuilder builder(master.getLoc(), master.getContext());
  KernelOp kernel = builder.openKernel(
      master.getSymName() + (expires ? ".expire" : ".watch"), 1);
  builder.store(Combine::Set, written, builder.number(expires ? missed : 0));
  if (peak)
    builder.store(Combine::Set, peak, builder.number(0));
  return kernel;
}

Value Copies::isDue(UpkeepBuilder &builder, Task task) {
  if (task == Task::Correct)
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                                 unitFor(builder, builder.load(peak)),
                                 builder.load(attempted));
  if (task == Task::Renew && peak)
    return builder.compare(arith::CmpIPredicate::ne, builder.load(peak), 0);
  return isStale(builder);
}

static SmallVector<Value> elementsOfRun(UpkeepBuilder &builder, Value run) {
  if (!isa<ShapedType>(run.getType()))
    return {run};
  SmallVector<Value> elements;
  for (int64_t at = 0; at < sizeOf(run.getType()); ++at)
    elements.push_back(ExtractOp::create(builder, run, builder.number(at)));
  return elements;
}

Copies::Sweep Copies::openSweep(UpkeepBuilder &builder, StringRef suffix,
                                bool usesCopies, TensorOp measure,
                                function_ref<Value()> isDue) {
  // Where the order stays the same, an item can move 16 bytes.
  int64_t size = sizeOf(master.getType());
  Sweep sweep{.shape = {size}};
  if (size % 4 == 0 && (!usesCopies || copies.empty() || isTable()))
    sweep.shape = {size / 4, 4};
  int64_t runs = isLargeTable() ? streamedRuns : 1;
  int64_t items = llvm::divideCeil(sweep.shape[0], runs);
  if (runs > 1)
    items = llvm::alignTo(items, 32);
  else if (!measure && copies.empty())
    items = 1;
  sweep.kernel = builder.openKernel(master.getSymName() + suffix, items, isDue);

  auto flat = TableOp::create(
      builder,
      TableType::get(builder.getContext(), master.getType().clone(sweep.shape)),
      master.getSymName());
  if (isLargeTable())
    flat->setAttr(tile::streamedName, builder.getUnitAttr());
  Value item = sweep.kernel.getItem();
  for (int64_t run = 0; run < runs; ++run) {
    Value position =
        run ? builder.with<arith::AddIOp>(item, run * items) : item;
    sweep.runs.emplace_back(position,
                            GatherOp::create(builder, flat, position));
  }
  if (!measure)
    return sweep;
  SmallVector<Value> elements;
  for (auto [position, run] : sweep.runs)
    elements.append(elementsOfRun(builder, run));
  builder.store(Combine::Max, measure, sizeOfLargest(builder, elements));
  return sweep;
}

KernelOp Copies::createSweep(Task task) {
  UpkeepBuilder builder(master.getLoc(), master.getContext());
  bool measures = task == Task::Measure || task == Task::Attempt;
  bool writes = task != Task::Measure;
  StringRef suffix = task == Task::Measure   ? ".measure"
                     : task == Task::Renew   ? ".narrow"
                     : task == Task::Attempt ? ".attempt"
                                             : ".correct";
  Sweep sweep = openSweep(builder, suffix, writes, measures ? peak : nullptr,
                          [&] { return isDue(builder, task); });
  if (!writes)
    return sweep.kernel;

  Value next = measures ? builder.load(unit)
               : unit   ? unitFor(builder, builder.load(peak))
                        : Value();
  for (auto [position, run] : sweep.runs)
    set(builder, position, roundIn(builder, next, run, narrowType(master)),
        sweep.shape);
  if (unit) {
    builder.enterIf(
        builder.compare(arith::CmpIPredicate::eq, sweep.kernel.getItem(), 0));
    builder.store(Combine::Set, measures ? attempted : unit, next);
  }
  return sweep.kernel;
}

/// By their bits, so that a NaN equals itself and the two zeros differ.
static Value runsDiffer(UpkeepBuilder &builder, Value first, Value second) {
  auto bitsOf = [&](Value element) {
    return arith::BitcastOp::create(
        builder, builder.getI32Type(),
        arith::ExtFOp::create(builder, builder.getF32Type(), element));
  };
  SmallVector<Value> others = elementsOfRun(builder, second);
  Value bits = builder.number(0);
  for (auto [a, b] : llvm::zip_equal(elementsOfRun(builder, first), others)) {
    Value own = bitsOf(a);
    bits = arith::OrIOp::create(builder, bits,
                                arith::XOrIOp::create(builder, own, bitsOf(b)));
  }
  return builder.compare(arith::CmpIPredicate::ne, bits, 0);
}

KernelOp
Copies::createComparison(TensorOp differs,
                         function_ref<Value(UpkeepBuilder &)> areInUse) {
  compared = addTensor(".compared", peak.getType());
  UpkeepBuilder builder(master.getLoc(), master.getContext());
  Sweep sweep = openSweep(builder, ".compare", /*usesCopies=*/true, compared);
  if (copies.empty())
    return sweep.kernel;

  // The copies agree with each other, so one stands for all.
  Value present = builder.load(unit), isWrong;
  for (auto &[position, run] : sweep.runs) {
    auto [view, indices] = locate(builder, copies[0], position, sweep.shape);
    Value copy =
        TableOp::create(builder, TableType::get(builder.getContext(), view),
                        copies[0].tensor.getSymName());
    run = roundIn(builder, present, run, narrowType(master));
    // Otherwise only a write would round it.
    run.getDefiningOp<arith::TruncFOp>().setRoundingmode(
        arith::RoundingMode::to_nearest_even);
    Value own =
        runsDiffer(builder, run, GatherOp::create(builder, copy, indices));
    isWrong = isWrong ? arith::OrIOp::create(builder, isWrong, own) : own;
  }
  builder.store(Combine::Max, differs,
                builder.orZero(isWrong, builder.number(1)));
  builder.enterIf(arith::AndIOp::create(builder, isWrong,
                                        builder.negate(areInUse(builder))));
  for (auto [position, rounded] : sweep.runs)
    set(builder, position, rounded, sweep.shape);
  return sweep.kernel;
}

Value Copies::concludeComparison(UpkeepBuilder &builder, Value areWrong) {
  Value size = builder.load(compared);
  Value moves =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                            unitFor(builder, size), builder.load(unit));
  builder.store(
      Combine::Set, peak,
      builder.orZero(arith::OrIOp::create(builder, moves, areWrong), size));
  builder.store(Combine::Set, compared, builder.number(0));
  return moves;
}

KernelOp Copies::kernelFor(Task task) {
  // A check of numbers would report an attempt that overflows.
  bool attempts =
      unit && isTable() && !master->getParentOp()->hasAttr(checkedName);
  if (task >= Task::Attempt && !attempts)
    task = task == Task::Attempt ? Task::Measure : Task::Renew;
  if (task >= Task::Attempt && !attempted)
    attempted = addTensor(".attempted", unit.getType());
  KernelOp &kernel = kernels[llvm::to_underlying(task)];
  if (kernel || (task == Task::Measure && !peak))
    return kernel;
  kernel = task == Task::Watch || task == Task::Expire
               ? createReset(task == Task::Expire)
               : createSweep(task);
  symbols.insert(kernel);
  return kernel;
}
