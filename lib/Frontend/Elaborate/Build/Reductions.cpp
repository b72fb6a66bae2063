// Sums, products, minima and maxima: of arrays, and of a loop's terms in turn.

#include "Elaborate/Build/Reductions.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Dependence.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/Maps.h"
#include "Elaborate/Build/ScanBuilder.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Build/SharedMatrices.h"
#include "Elaborate/Build/TensorOps.h"

#include <cmath>

using namespace phasec;
using namespace phasec::frontend;

/// Up to this many elements, a reduction of an array is written out.
static constexpr int64_t maxWrittenOut = 16;

static bool hasOwnAdd(const Value &value) {
  const Aggregate *record = value.aggregate(Aggregate::Kind::Struct);
  return record && record->structure->functions.contains("add");
}

bool Reductions::addsByMember(const Value &value) {
  if (!value.record() || isFirstEdition())
    return true;
  if (!hasOwnAdd(value))
    return llvm::all_of(value.record()->items,
                        [&](const Value &item) { return addsByMember(item); });
  if (!mode.inKernel || budget.isFolding() || !value.isData())
    return false;
  // See what its `add` makes of two unknown values.
  OpenBlock trial(builder);
  Value form = tensorOps.materialize(value);
  auto unknown = [&] {
    return mapNumbers(form, [&](const Numeric &number) {
      return trial.addArgument(number.element, number.shape);
    });
  };
  Value a = unknown(), b = unknown();
  std::vector<Numeric> sums = numbersIn(arithmetic.binary(BinaryOp::Add, a, b)),
                       left = numbersIn(a), right = numbersIn(b);
  return sums.size() == left.size() &&
         llvm::all_of(llvm::zip(sums, left, right), [](const auto &each) {
           const auto &[sum, x, y] = each;
           mlir::Operation *op = sum.ir ? sum.ir.getDefiningOp() : nullptr;
           return llvm::isa_and_present<arith::AddFOp, arith::AddIOp>(op) &&
                  op->getOperand(0) == x.ir && op->getOperand(1) == y.ir;
         });
}

/// Sums add tuples, and structs that have no `add`, member by member.
Value Reductions::accumulate(BinaryOp op, const Value &total,
                             const Value &term) {
  if (op != BinaryOp::Add || !total.record() || !term.record() ||
      !haveSameForm(*total.record(), *term.record()) ||
      (hasOwnAdd(total) && !isFirstEdition()))
    return arithmetic.binary(op, total, term);
  Aggregate result = *total.record();
  for (auto [item, other] : llvm::zip(result.items, term.record()->items))
    item = accumulate(op, item, other);
  return result;
}

/// The value that leaves any other unchanged under `op`.
static Numeric identityOf(BinaryOp op, Element element) {
  if (op == BinaryOp::Add || op == BinaryOp::Multiply)
    return Numeric::integer(op == BinaryOp::Multiply);
  if (isFloat(element))
    return Numeric::real(op == BinaryOp::Min ? INFINITY : -INFINITY);
  if (element == Element::U32)
    return Numeric::integer(op == BinaryOp::Min ? UINT32_MAX : 0);
  return Numeric::integer(op == BinaryOp::Min ? INT32_MAX : INT32_MIN);
}

Value Reductions::emitReduction(const Cursor &cursor, BinaryOp op,
                                Term termAt) {
  ScanBuilder scan(scans);
  for (Variable *variable : cursor.state)
    scan.carry(*variable);
  Value given = termAt(scan.index()), term = tensorOps.materialize(given);
  if (term && !term.isNumeric() && !(op == BinaryOp::Add && term.isData()))
    term =
        reporter.error(Diag::NotCompileTime, "a run-time loop cannot reduce " +
                                                 describe(term) + " like this");
  Variable *total =
      scopes.newVariable(mapNumbers(term, [&](const Numeric &number) {
        return converter.broadcast(
            converter.convert(identityOf(op, number.element), number.element),
            number.shape);
      }));
  scan.carry(*total);
  auto next = [&] { return accumulate(op, total->value, term); };
  // A struct's own sum may have no zero, so it starts from the first term.
  scopes.assign(*total,
                addsByMember(term)
                    ? next()
                    : branches.branch(
                          arithmetic.compute(BinaryOp::Equal, scan.index(),
                                             Numeric::integer(0)),
                          [&] { return term; }, next));
  scan.finish(cursor.count, cursor.bound);
  const auto *each = given.get<Numeric>(), *all = total->value.get<Numeric>();
  if (!each || !all || !each->reach)
    return total->value;
  auto count = double(cursor.bound);
  return integerChecks.withReach(
      *all, op == BinaryOp::Add        ? *each->reach * count
            : op == BinaryOp::Multiply ? std::pow(*each->reach, count)
                                       : *each->reach);
}

Value Reductions::sumStructs(const Value &array, bool isOutermost) {
  // Without types, only their members' common length shows an array.
  const Aggregate *record = array.record();
  auto lengthOf = [](const Value &member) {
    return shapeOf(member).empty() ? 0 : shapeOf(member)[0];
  };
  bool hasRows = record && isOutermost &&
                 llvm::all_of(record->structure->memberTypes,
                              std::mem_fn(&Value::is<None>)) &&
                 llvm::all_of(record->items, [&](const Value &member) {
                   return lengthOf(member) &&
                          lengthOf(member) == lengthOf(record->items[0]);
                 });
  if (shapeOf(array).empty() && !hasRows)
    return array;
  std::optional<Cursor> cursor = arrayOps.openRows(array);
  if (!cursor)
    return {};
  auto term = [&](const Numeric &i) {
    return sumStructs(cursor->next(i), false);
  };
  if (!array.isKnown() && cursor->bound > maxWrittenOut)
    return emitReduction(*cursor, BinaryOp::Add, term);
  Value total = term(Numeric::integer(0));
  for (int64_t i = 1; i < cursor->bound && budget.spend(1); ++i)
    total = accumulate(BinaryOp::Add, total, term(Numeric::integer(i)));
  return total;
}

Value Reductions::reduceElements(BinaryOp op, const Value &value) {
  if (op == BinaryOp::Add && value.aggregate(Aggregate::Kind::Struct))
    return addsByMember(value) ? mapNumbers(value,
                                            [&](const Numeric &member) {
                                              return reduceElements(op, member);
                                            })
                               : sumStructs(value);
  const Aggregate *list = value.aggregate(Aggregate::Kind::List);
  if (list && list->items.empty() && op <= BinaryOp::Multiply)
    return Numeric::integer(op == BinaryOp::Multiply);
  if (std::optional<Value> total = op == BinaryOp::Add
                                       ? sharedMatrices.sumOnce(value)
                                       : reduceOnce(op, value, std::nullopt))
    return *total;
  MaybeNumeric array = converter.numeric(value);
  if (array && array->element == Element::Bool)
    return reporter.mismatch("numbers", value);
  if (!array || array->isScalar())
    return array;
  int64_t size = sizeOf(array->shape);
  if (op == BinaryOp::Add && !array->known) {
    std::optional<double> reach = array->reach;
    if (reach)
      *reach *= double(size);
    // A shorter array of the same numbers would be added up in 64 bits.
    if (reach > INT32_MAX && variablesOf(array->ir).empty() &&
        reporter.refuse(
            Diag::Arithmetic,
            "this sum may not fit in i32; convert its terms with f32(x), or "
            "with i32(x) to let it wrap"))
      return {};
    return integerChecks.withReach(
        Numeric::runTime(array->element, builder.emit<phase::SumOp>(array->ir)),
        reach);
  }

  Numeric flat = arrayOps.reshape(*array, size);
  auto at = [&](const Numeric &index) {
    return arrayOps.subscript(flat, index);
  };
  if (!flat.known && size > maxWrittenOut)
    return emitReduction({Numeric::integer(size, Element::I32), size}, op, at);
  Value total = at(Numeric::integer(0));
  for (int64_t i = 1; i < size && budget.spend(1); ++i)
    total = arithmetic.binary(op, total, at(Numeric::integer(i)));
  return total;
}

std::optional<Value> Reductions::reduceOnce(BinaryOp op, const Value &array,
                                            std::optional<size_t> axis) {
  if (!array.isNumeric())
    return std::nullopt;
  const auto *view = array.get<TensorView>();
  Element element =
      view ? view->tensor->element : array.get<Numeric>()->element;
  return sharedMatrices.reduceOnce(op, identityOf(op, element), array, axis);
}

Value Reductions::reduceAxis(BinaryOp op, const Value &array, size_t axis) {
  if (axis)
    return maps.mapRows(
        array, [&](const Value &row) { return reduceAxis(op, row, axis - 1); });
  Shape shape = shapeOf(array);
  if (shape.size() == 1)
    return reduceElements(op, array);
  auto row = [&](const Numeric &i) { return maps.rowAt(array, i); };
  if (array.isKnown() || shape[0] == 1 || !mode.inKernel) {
    Value total = tensorOps.readAll(row(Numeric::integer(0)));
    for (int64_t i = 1; i < shape[0] && budget.spend(1); ++i)
      total = accumulate(op, total, row(Numeric::integer(i)));
    return total;
  }
  if (op == BinaryOp::Add && array.isNumeric())
    return maps.sumRows(shape[0], row);
  return emitReduction({Numeric::integer(shape[0], Element::I32), shape[0]}, op,
                       row);
}

Value Reductions::reduceAlong(BinaryOp op, const Value &value,
                              const Value &given, bool keepsAxes) {
  if (given.is<None>()) {
    Value total = reduceElements(op, value);
    for (size_t i = 0; keepsAxes && i < shapeOf(value).size(); ++i)
      total = axes.withNewAxis(total, 0);
    return total;
  }
  Value array = value.isNumeric() || value.aggregate(Aggregate::Kind::Struct)
                    ? value
                    : Value(converter.numeric(value));
  std::optional<size_t> axis =
      array ? axes.checkAxis(given, shapeOf(array).size()) : std::nullopt;
  if (!axis)
    return {};
  std::optional<Value> shared = reduceOnce(op, array, axis);
  Value reduced = shared ? *shared : reduceAxis(op, array, *axis);
  return keepsAxes ? axes.withNewAxis(reduced, *axis) : reduced;
}
