// The narrow copies of a tensor, and the kernels that keep them up to date.
//
// A *size* is the bits of a float's magnitude with the last one set. Sizes are
// ordered as whole numbers, and zero stands for none.

#include "Copies.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::transforms;
using namespace phasec::phase;

/// A table's unit is 1 while the largest element has an exponent from the first
/// to the second. Beyond them, it moves this many exponents at a time.
static constexpr int64_t lowestPlain = -9, highestPlain = 14, unitStep = 8;

/// No element has this size. It says that the copies missed a write.
static constexpr int64_t missed = INT32_MAX;

static Value number(ImplicitLocOpBuilder &builder, int64_t value) {
  return createIndex(builder, builder.getLoc(), value);
}

template <typename Op>
static Value with(ImplicitLocOpBuilder &builder, Value x, int64_t value) {
  return Op::create(builder, x, number(builder, value));
}

static Value compare(ImplicitLocOpBuilder &builder,
                     arith::CmpIPredicate predicate, Value x, int64_t value) {
  return arith::CmpIOp::create(builder, predicate, x, number(builder, value));
}

static Value load(ImplicitLocOpBuilder &builder, TensorOp scalar) {
  return GatherOp::create(builder, TableOp::create(builder, scalar),
                          ValueRange());
}

static void store(ImplicitLocOpBuilder &builder, Combine combine,
                  TensorOp scalar, Value value) {
  ScatterOp::create(builder, combine, SinkOp::create(builder, scalar),
                    ValueRange(), value);
}

/// What is not finite counts as zero, so that it spoils only itself.
Value Copies::sizeOfElement(ImplicitLocOpBuilder &builder, Value element) {
  if (copies.empty() && !negativesCount)
    element = arith::MaxNumFOp::create(
        builder, element,
        createZero(builder, builder.getLoc(), element.getType()));
  Value bits = arith::BitcastOp::create(builder, builder.getI32Type(),
                                        math::AbsFOp::create(builder, element));
  return arith::SelectOp::create(
      builder, compare(builder, arith::CmpIPredicate::slt, bits, 255 << 23),
      with<arith::OrIOp>(builder, bits, 1), number(builder, 1));
}

/// A step writes only a part of a table, so its unit must seldom change.
static Value exponentOfTable(ImplicitLocOpBuilder &builder, Value biased) {
  auto stepped = [&](int64_t offset) {
    return with<arith::AndIOp>(
        builder, with<arith::AddIOp>(builder, biased, offset - 127), -unitStep);
  };
  // A large tensor is brought only just into range, which spares its smaller
  // elements. A small one is brought near 1.
  Value down =
      with<arith::MaxSIOp>(builder, stepped(unitStep - 1 - highestPlain), 0);
  Value up = with<arith::MaxSIOp>(builder, stepped(unitStep / 2), -120);
  Value isSmall =
      compare(builder, arith::CmpIPredicate::ult,
              with<arith::AddIOp>(builder, biased, -1), lowestPlain + 126);
  return arith::SelectOp::create(builder, isSmall, up, down);
}

Value Copies::unitFor(ImplicitLocOpBuilder &builder, Value size) {
  Value biased = with<arith::ShRUIOp>(builder, size, 23);
  if (shrinkage)
    biased = with<arith::MinSIOp>(
        builder, with<arith::AddIOp>(builder, biased, 1 + *shrinkage), 253);
  else
    biased =
        with<arith::AddIOp>(builder, exponentOfTable(builder, biased), 127);
  return arith::BitcastOp::create(builder, builder.getF32Type(),
                                  with<arith::ShLIOp>(builder, biased, 23));
}

static Value roundIn(ImplicitLocOpBuilder &builder, Value unit, Value value,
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

void Copies::bound(bool isRectified) {
  negativesCount |= !isRectified;
  shrinkage = shrinkage.value_or(0);
  master->setAttr(tile::boundName, FlatSymbolRefAttr::get(unit));
}

Value Copies::scale(ImplicitLocOpBuilder &builder, Value read) {
  if (!unit)
    return read;
  return tile::ScaleOp::create(builder, read.getType(), read,
                               load(builder, unit), IntegerAttr());
}

/// Sets the element at `position`, in row-major order, in each copy.
void Copies::set(ImplicitLocOpBuilder &builder, Value position, Value value,
                 Value unit) {
  Value half = roundIn(builder, unit, value, narrowType(master));
  int64_t size = sizeOf(master.getType());
  for (Copy &copy : copies) {
    RankedTensorType view = copy.tensor.getType();
    SmallVector<Value> indices{position};
    if (copy.columns) {
      Value output = with<arith::DivUIOp>(builder, position, copy.columns);
      Value input = with<arith::RemUIOp>(builder, position, copy.columns);
      if (copy.transposed)
        std::swap(output, input);
      // A write outside the master must not land in the padding.
      Value inside =
          compare(builder, arith::CmpIPredicate::ult, position, size);
      indices = {with<arith::DivUIOp>(builder, output, 8),
                 with<arith::DivUIOp>(builder, input, 8),
                 with<arith::RemUIOp>(builder, output, 8),
                 arith::SelectOp::create(
                     builder, inside, with<arith::RemUIOp>(builder, input, 8),
                     number(builder, 8))};
    } else {
      view = view.clone({size});
    }
    Value sink =
        SinkOp::create(builder, SinkType::get(builder.getContext(), view),
                       copy.tensor.getSymName());
    ScatterOp::create(builder, Combine::Set, sink, indices, half);
  }
}

void Copies::follow(Operation *write, bool isSole) {
  ImplicitLocOpBuilder builder(master.getLoc(), write);
  // Only the writes that an optimiser would make are repeated.
  auto scatter = dyn_cast<ScatterOp>(write);
  if (!scatter || scatter.getCombine() != Combine::Set ||
      scatter.getIndices().size() != 1 || !scatter.getValue().getType().isF32())
    return store(builder, Combine::Max, written, number(builder, missed));
  Value position = scatter.getIndices()[0], value = scatter.getValue();
  set(builder, position, value, unit ? load(builder, unit) : Value());
  if (!unit)
    return;
  // An element that is set again, or lies outside, is not in the master. Then
  // its size says nothing.
  auto kernel = write->getParentOfType<KernelOp>();
  Value size = sizeOfElement(builder, value);
  if (!isSole || position != kernel.getItem() ||
      std::cmp_greater(kernel.getMaxItems().value_or(INT64_MAX),
                       sizeOf(master.getType())))
    size = number(builder, missed);
  store(builder, Combine::Max, written, size);
}

/// If the largest that was written calls for the present unit, so does the
/// largest of all.
Value Copies::isStale(ImplicitLocOpBuilder &builder) {
  Value size = load(builder, written);
  Value stale = compare(builder, arith::CmpIPredicate::eq, size, missed);
  if (!unit)
    return stale;
  Value differs =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                            unitFor(builder, size), load(builder, unit));
  return arith::OrIOp::create(
      builder, stale,
      arith::AndIOp::create(builder,
                            compare(builder, arith::CmpIPredicate::ne, size, 0),
                            differs));
}

KernelOp Copies::createReset(bool expires) {
  ImplicitLocOpBuilder builder(master.getLoc(), master.getContext());
  auto kernel = KernelOp::create(
      builder, (master.getSymName() + (expires ? ".expire" : ".watch")).str(),
      builder.getI64IntegerAttr(1), nullptr, nullptr);
  builder.createBlock(&kernel.getCount());
  YieldOp::create(builder, number(builder, 1));
  builder.createBlock(&kernel.getBodyRegion(), {}, builder.getI32Type(),
                      master.getLoc());
  store(builder, Combine::Set, written, number(builder, expires ? missed : 0));
  if (peak)
    store(builder, Combine::Set, peak, number(builder, 0));
  YieldOp::create(builder);
  return kernel;
}

Value Copies::isDue(ImplicitLocOpBuilder &builder, Task task) {
  if (task == Task::Correct)
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE,
                                 unitFor(builder, load(builder, peak)),
                                 load(builder, attempted));
  if (task == Task::Renew && peak)
    return compare(builder, arith::CmpIPredicate::ne, load(builder, peak), 0);
  return isStale(builder);
}

KernelOp Copies::createSweep(Task task) {
  ImplicitLocOpBuilder builder(master.getLoc(), master.getContext());
  bool measures = task == Task::Measure || task == Task::Attempt;
  bool writes = task != Task::Measure;
  // Where the order stays the same, an item can move 16 bytes.
  int64_t size = writes && copies.empty() ? 1 : sizeOf(master.getType());
  bool byRuns = size % 4 == 0 && (!writes || isTable());
  SmallVector<int64_t> shape{sizeOf(master.getType())};
  if (byRuns)
    shape = {size /= 4, 4};
  StringRef suffix = task == Task::Measure   ? ".measure"
                     : task == Task::Renew   ? ".narrow"
                     : task == Task::Attempt ? ".attempt"
                                             : ".correct";
  auto kernel =
      KernelOp::create(builder, (master.getSymName() + suffix).str(),
                       builder.getI64IntegerAttr(size), nullptr, nullptr);
  builder.createBlock(&kernel.getCount());
  Value due = isDue(builder, task);
  Value count = arith::SelectOp::create(builder, due, number(builder, size),
                                        number(builder, 0));
  YieldOp::create(builder, count);

  builder.createBlock(&kernel.getBodyRegion(), {}, builder.getI32Type(),
                      master.getLoc());
  builder.setInsertionPoint(YieldOp::create(builder));
  MLIRContext *context = builder.getContext();
  Value flat = TableOp::create(
      builder, TableType::get(context, master.getType().clone(shape)),
      master.getSymName());
  Value item = kernel.getItem(), value = GatherOp::create(builder, flat, item);
  if (measures) {
    Value largest = byRuns ? number(builder, 0) : sizeOfElement(builder, value);
    for (int64_t at = 0; byRuns && at < 4; ++at) {
      Value element = ExtractOp::create(builder, value, number(builder, at));
      largest = arith::MaxSIOp::create(builder, largest,
                                       sizeOfElement(builder, element));
    }
    store(builder, Combine::Max, peak, largest);
  }
  if (!writes)
    return kernel;

  Value next = measures ? load(builder, unit)
               : unit   ? unitFor(builder, load(builder, peak))
                        : Value();
  if (byRuns) {
    Value sink = SinkOp::create(
        builder,
        SinkType::get(context, copies[0].tensor.getType().clone(shape)),
        copies[0].tensor.getSymName());
    ScatterOp::create(builder, Combine::Set, sink, item,
                      roundIn(builder, next, value, narrowType(master)));
  } else {
    set(builder, item, value, next);
  }
  if (unit) {
    builder.setInsertionPoint(
        scf::IfOp::create(builder,
                          compare(builder, arith::CmpIPredicate::eq, item, 0))
            .thenYield());
    store(builder, Combine::Set, measures ? attempted : unit, next);
  }
  return kernel;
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
  kernel->setAttr(tile::upkeepName, UnitAttr::get(master.getContext()));
  symbols.insert(kernel);
  return kernel;
}
