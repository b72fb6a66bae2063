// Sweeps: kernels that run before another's items, and compute tables for them.
// The library's modules `sweeps` and `bins` are built from these functions.

#include "Elaborate/Elaborator.h"

#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace phasec;
using namespace phasec::frontend;

Value Elaborator::declareScratch(const Value &type, bool holdsLists) {
  const auto *data = type.get<DataType>();
  if (!data)
    return {};
  if (!mode.sweepsFor)
    return error(Diag::Misplaced,
                 "a table can only be computed in the body of a kernel, a "
                 "train block or an update");
  Tensor &tensor =
      scratch.emplace_back(phase::Role::Scratch, data->element, data->shape);
  createTensorOp(
      tensor,
      (mode.sweepsFor.getSymName() + ".table" + Twine(scratch.size())).str());
  if (holdsLists)
    tensor.op->setAttr(phase::holdsLists, builder.getUnitAttr());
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
/// Fails if one of them follows from that kernel's item, or from a loop's.
static bool computeCaptures(mlir::Block &block) {
  // Each round copies the ops that the last round's copies use.
  mlir::IRMapping copies;
  for (auto uses = capturesOf(block); !uses.empty(); uses = capturesOf(block))
    for (mlir::OpOperand *use : uses) {
      mlir::Operation *source = use->get().getDefiningOp();
      if (!source || !mlir::isMemoryEffectFree(source))
        return false;
      if (!copies.contains(use->get())) {
        block.push_front(source->clone());
        copies.map(source->getResults(), block.front().getResults());
      }
      use->set(copies.lookup(use->get()));
    }
  return mlir::sortTopologically(&block);
}

Value Elaborator::sweep(const Value &count, const Value &limit,
                        const Value &body) {
  isAbandoned |= foldingUntil.has_value();
  if (isHalted())
    return {};
  if (!mode.sweepsFor)
    return declareScratch(DataType(), false);
  std::optional<int64_t> most = knownInteger(limit, "a table's limit");
  Value items = coerce(count, DataType{Element::I32}, "a table's length");
  if (!most || !items)
    return {};
  if (*most < 1 || *most > maxTensorSize)
    return error(Diag::OutOfRange,
                 "a table's limit must lie in [1, 2^31), not " + Twine(*most));
  const Numeric &wanted = *items.get<Numeric>();
  if (wanted.known && refusesCount(wanted.asInteger(), *most))
    return {};
  if (notesLapses(/*evenInLibrary=*/true))
    noteClamp(wanted, *most);

  mlir::OpBuilder::InsertionGuard guard(builder);
  SaveAndRestore ownChanges(changes, {});
  SaveAndRestore ownCounters(frame->counters, {});
  SaveAndRestore readOnly(mode.mayWrite, false);
  SaveAndRestore rolled(mode.unrollsLoops, false);
  Value result;
  phase::KernelOp kernel = emitKernel(
      mode.sweepsFor.getSymName() + ".sweep" + Twine(++numSweeps),
      [&](const Numeric &item) { result = callWith(body, Value(item)); });
  emitCount(kernel, *most, [&] {
    return binary(BinaryOp::Min, Numeric::integer(*most),
                  binary(BinaryOp::Max, items, Numeric::integer(0)));
  });
  if (result && !(computeCaptures(*kernel.getBody()) &&
                  computeCaptures(kernel.getCount().front())))
    result = error(Diag::Capture,
                   "a table is computed once for all items, but this one uses "
                   "a value that differs between items or iterations, such as "
                   "an argument or a random number");
  if (!result) {
    discard(kernel);
    return result;
  }
  computeOnlyOwnRows(kernel, *most);
  sweeps[mode.sweepsFor].push_back(kernel);
  return result;
}

void Elaborator::gateSweeps(phase::KernelOp kernel) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block &gate = kernel.getCount().front();
  if (!diagnostics.empty())
    return;
  for (phase::KernelOp each : sweeps.lookup(kernel)) {
    mlir::Operation *yield = each.getCount().front().getTerminator();
    builder.setInsertionPoint(yield);
    mlir::IRMapping copies;
    for (mlir::Operation &op : gate.without_terminator())
      builder.clone(op, copies);
    auto integer = [](mlir::Value ir) {
      return Numeric::runTime(Element::I32, ir);
    };
    Numeric items = integer(copies.lookup(gate.back().getOperand(0)));
    Value gated = select(compute(BinaryOp::Less, Numeric::integer(0), items),
                         integer(yield->getOperand(0)), Numeric::integer(0));
    if (MaybeNumeric number = numeric(gated))
      yield->setOperand(0, toIr(*number));
  }
}

Value Elaborator::claim(const Value &counters, const Value &index) {
  const auto *view = counters.get<TensorView>();
  MaybeNumeric at = numeric(index);
  if (!view || !at)
    return {};
  mlir::Value sink = create<phase::SinkOp>(view->tensor->op);
  return Numeric::runTime(
      Element::I32,
      create<phase::ClaimOp>(builder.getI32Type(), sink, toIr(*at)));
}

Value Elaborator::pack(const Value &value) {
  Value data = heldByItem(materialize(value));
  if (!data.isData() || numbersIn(data).empty())
    return mismatch("numbers as a table's row", data);
  SmallVector<Value> floats, integers;
  Value form = mapNumbers(data, [&](const Numeric &number) {
    Numeric flat = reshape(number, sizeOf(number.shape));
    if (isFloat(number.element))
      floats.push_back(flat);
    else
      integers.push_back(convert(flat, Element::I32));
    return number.zero();
  });
  auto join = [&](ArrayRef<Value> parts) {
    return parts.empty() ? Value(None()) : concat(parts);
  };
  return checked(
      {Aggregate::Kind::Tuple, {form, join(floats), join(integers)}});
}

Value Elaborator::unpack(const Value &form, const Value &floats,
                         const Value &integers) {
  Value rows[] = {readAll(integers), readAll(floats)};
  int64_t used[] = {0, 0};
  return mapNumbers(form, [&](const Numeric &number) -> Value {
    bool real = isFloat(number.element);
    int64_t first =
        std::exchange(used[real], used[real] + sizeOf(number.shape));
    MaybeNumeric part = numeric(
        number.isScalar() ? subscript(rows[real], Numeric::integer(first))
                          : slice(rows[real], first, used[real]));
    return part ? convert(reshape(*part, number.shape), number.element)
                : Value();
  });
}
