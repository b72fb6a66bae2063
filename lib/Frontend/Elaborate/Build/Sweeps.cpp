// Sweeps: kernels that run before another's items, and compute tables for them.
// The modules `sweeps` and `bins` are built from these functions.

#include "Elaborate/Build/Sweeps.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/LargeArrays.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace phasec;
using namespace phasec::frontend;

Value Sweeps::declareScratch(const Value &type) {
  const auto *data = type.get<DataType>();
  if (!data || data->structure)
    return reporter.mismatch("the type of an array of numbers", type);
  if (!mode.sweepsFor)
    return reporter.error(
        Diag::Misplaced,
        "a table can only be computed in the body of a kernel, a "
        "train block or an update");
  Tensor &tensor =
      scratch.emplace_back(phase::Role::Scratch, data->element, data->shape);
  tensorOps.createTensorOp(
      tensor,
      (mode.sweepsFor.getSymName() + ".table" + Twine(++numTables)).str());
  return TensorView{&tensor, tensor.shape};
}

/// The operands within `root` whose values come from outside it. The blocks
/// around it are in no region yet, so MLIR's own search would miss them.
static SmallVector<mlir::OpOperand *> capturesOf(mlir::Block &root) {
  llvm::DenseSet<mlir::Block *> inside{&root};
  root.walk([&](mlir::Block *block) { inside.insert(block); });
  SmallVector<mlir::OpOperand *> uses;
  root.walk([&](mlir::Operation *op) {
    for (mlir::OpOperand &use : op->getOpOperands())
      if (!inside.contains(use.get().getParentBlock()))
        uses.push_back(&use);
  });
  return uses;
}

/// Makes `block` compute for itself what it uses of another kernel's values.
/// Fails if one of them follows from a loop's iteration, or from that kernel's
/// item, unless that is given as `item`.
static bool computeCaptures(mlir::Block &block, mlir::Value item = {}) {
  // Each round copies the ops that the last round's copies use.
  mlir::IRMapping copies;
  if (item)
    copies.map(item, block.getArgument(0));
  for (auto uses = capturesOf(block); !uses.empty(); uses = capturesOf(block))
    for (mlir::OpOperand *use : uses) {
      if (!copies.contains(use->get())) {
        mlir::Operation *source = use->get().getDefiningOp();
        if (!source || !mlir::isMemoryEffectFree(source))
          return false;
        block.push_front(source->clone());
        copies.map(source->getResults(), block.front().getResults());
      }
      use->set(copies.lookup(use->get()));
    }
  return mlir::sortTopologically(&block);
}

static bool holdsRunTimeValue(const Value &value) {
  if (const Aggregate *parts = value.aggregate())
    return llvm::any_of(parts->items, holdsRunTimeValue);
  if (const auto *view = value.get<TensorView>())
    return llvm::any_of(view->indices,
                        [](const Numeric &index) { return !index.known; });
  if (const auto *instance = value.get<Instance *>())
    return (*instance)->original;
  // A closure or a generator may have captured one.
  return value.is<Closure>() || value.is<Generator>() ||
         (value.is<Numeric>() && !value.isKnown());
}

static bool hasClaimInLoop(phase::KernelOp kernel) {
  return kernel
      .walk([](phase::ClaimOp claim) {
        return claim->getParentOfType<phase::MapOp>() ||
                       claim->getParentOfType<phase::ScanOp>()
                   ? mlir::WalkResult::interrupt()
                   : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

Value Sweeps::sweep(const Value &count, const Value &limit, const Value &body) {
  budget.abandonFolding();
  if (budget.isHalted())
    return {};
  if (!mode.sweepsFor)
    return declareScratch(DataType());
  std::optional<int64_t> most =
      converter.knownInteger(limit, "a table's limit");
  Value items =
      typeOps.coerce(count, DataType{Element::I32}, "a table's length");
  if (!most || !items)
    return {};
  if (*most < 1 || *most > maxTensorSize)
    return reporter.error(Diag::OutOfRange,
                          "a table's limit must lie in [1, 2^31), not " +
                              Twine(*most));
  const Numeric &wanted = *items.get<Numeric>();
  if (wanted.known && integerChecks.refusesCount(wanted.asInteger(), *most))
    return {};
  if (lapses.notesLapses(/*evenInLibrary=*/true))
    lapses.noteClamp(wanted, *most);

  mlir::OpBuilder::InsertionGuard guard(builder);
  SaveAndRestore ownChanges(scopes.changes, {});
  SaveAndRestore ownCounters(calls.frame->counters, {});
  SaveAndRestore readOnly(mode.mayWrite, false);
  SaveAndRestore rolled(mode.unrollsLoops, false);
  SaveAndRestore inSweep(isInSweep, true);
  Value result;
  phase::KernelOp kernel = kernelBuilder.emitKernel(
      mode.sweepsFor.getSymName() + ".sweep" + Twine(++numSweeps),
      [&](const Numeric &item) {
        result = caller.callWith(body, Value(item));
      });
  kernelBuilder.emitCount(kernel, *most, [&] {
    return arithmetic.binary(
        BinaryOp::Min, Numeric::integer(*most),
        arithmetic.binary(BinaryOp::Max, items, Numeric::integer(0)));
  });
  if (result && !(computeCaptures(*kernel.getBody(), repeatedItem) &&
                  computeCaptures(kernel.getCount().front())))
    result = reporter.error(
        Diag::Capture,
        repeatedItem
            ? "this value is computed again for the mean, so it cannot come "
              "from a loop or a branch that prints or asserts"
            : "a table is computed once for all items, but this one uses "
              "a value that differs between items or iterations, such as "
              "an argument or a random number");
  if (result && holdsRunTimeValue(result))
    result = reporter.error(
        Diag::Capture,
        "a sweep can give back tensors and what is known at compile time, "
        "but not a value of one of its items; write that to scratch");
  if (result && hasClaimInLoop(kernel))
    result = reporter.error(
        Diag::Misplaced,
        "'claim' cannot be in a loop; give each claim an item of the sweep");
  if (!result) {
    kernelBuilder.discard(kernel);
    return result;
  }
  takeArraysApart(kernel, /*isSweep=*/true, builder, budget);
  kernelBuilder.sweepsOf[mode.sweepsFor].push_back(kernel);
  return result;
}

void Sweeps::gateSweeps(phase::KernelOp kernel) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block &gate = kernel.getCount().front();
  if (!reporter.diagnostics.empty())
    return;
  for (phase::KernelOp each : kernelBuilder.sweepsOf.lookup(kernel)) {
    mlir::Operation *yield = each.getCount().front().getTerminator();
    builder.setInsertionPoint(yield);
    mlir::IRMapping copies;
    for (mlir::Operation &op : gate.without_terminator())
      builder.clone(op, copies);
    auto integer = [](mlir::Value ir) {
      return Numeric::runTime(Element::I32, ir);
    };
    Numeric items = integer(copies.lookup(gate.back().getOperand(0)));
    Value gated = arithmetic.select(
        arithmetic.compute(BinaryOp::Less, Numeric::integer(0), items),
        integer(yield->getOperand(0)), Numeric::integer(0));
    if (MaybeNumeric number = converter.numeric(gated))
      yield->setOperand(0, builder.toIr(*number));
  }
}

Value Sweeps::claim(const Value &counters, const Value &index) {
  const auto *view = counters.get<TensorView>();
  if (!view || view->tensor->role != phase::Role::Scratch ||
      view->tensor->element != Element::I32 ||
      view->tensor->shape.size() != 1 || !view->indices.empty())
    return reporter.mismatch("counters, as 'scratch(i32[n])' makes them",
                             counters);
  if (!isInSweep)
    return reporter.error(Diag::Misplaced, "only a sweep can claim");
  MaybeNumeric at = converter.numeric(
      typeOps.coerce(index, DataType{Element::I32}, "a counter's index"));
  if (!at)
    return {};
  mlir::Value sink = builder.emit<phase::SinkOp>(view->tensor->op);
  return Numeric::runTime(
      Element::I32, builder.emit<phase::ClaimOp>(builder.getI32Type(), sink,
                                                 builder.toIr(*at)));
}

Value Sweeps::pack(const Value &value) {
  Value data = arrayOps.heldByItem(tensorOps.materialize(value));
  if (!data.isData() || numbersIn(data).empty())
    return reporter.mismatch("numbers as a table's row", data);
  SmallVector<Value> floats, integers;
  Value form = mapNumbers(data, [&](const Numeric &number) {
    Numeric flat = arrayOps.reshape(number, sizeOf(number.shape));
    if (isFloat(number.element))
      floats.push_back(flat);
    else
      integers.push_back(converter.convert(flat, Element::I32));
    return number.zero();
  });
  auto join = [&](ArrayRef<Value> parts) {
    return parts.empty() ? Value(None()) : arrayOps.concat(parts);
  };
  return arrayOps.checked(
      {Aggregate::Kind::Tuple, {form, join(floats), join(integers)}});
}

Value Sweeps::unpack(const Value &form, const Value &floats,
                     const Value &integers) {
  Value rows[] = {tensorOps.readAll(integers), tensorOps.readAll(floats)};
  int64_t used[] = {0, 0};
  return mapNumbers(form, [&](const Numeric &number) -> Value {
    bool real = isFloat(number.element);
    int64_t first =
        std::exchange(used[real], used[real] + sizeOf(number.shape));
    MaybeNumeric part = converter.numeric(
        number.isScalar()
            ? arrayOps.subscript(rows[real], Numeric::integer(first))
            : arrayOps.slice(rows[real], first, used[real]));
    return part ? converter.convert(arrayOps.reshape(*part, number.shape),
                                    number.element)
                : Value();
  });
}

Value Sweeps::mapMembers(const Value &function, const Value &value) {
  if (!value.aggregate())
    return caller.callWith(function, value);
  Aggregate result = *value.aggregate();
  for (Value &item : result.items)
    if (!(item = mapMembers(function, item)))
      return {};
  return result;
}
