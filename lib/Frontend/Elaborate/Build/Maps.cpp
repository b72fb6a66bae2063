// Makes phase.map ops, whose rows or terms a function gives.

#include "Elaborate/Build/Maps.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;

Value Maps::asRow(const Value &element) {
  // Whole tensors form a list, through which they stay tensors.
  const auto *view = element.get<TensorView>();
  if (element && (!element.isData() || (view && view->indices.empty())))
    return reporter.error(Diag::NotCompileTime,
                          "a run-time loop cannot collect " +
                              describe(element));
  return mapNumbers(tensorOps.readAll(element), [&](const Numeric &number) {
    MaybeNumeric typed = converter.withType(number);
    return typed ? integerChecks.asOneOf(*typed, number) : Value();
  });
}

Value Maps::finishMap(OpenBlock &body, const Value &row, const Numeric &count,
                      int64_t bound, bool sums) {
  if (!row)
    return {};
  SmallVector<mlir::Value> yielded;
  for (const Numeric &number : numbersIn(row)) {
    Shape stacked{bound};
    stacked.append(number.shape);
    if (sums && number.element == Element::Bool)
      return reporter.mismatch("numbers to add", number);
    if (!sums && !arrayOps.checkLargeArraySize(stacked))
      return {};
    yielded.push_back(builder.toIr(number));
  }
  builder.emit<phase::YieldOp>(yielded);
  body.close();
  mlir::Value iterations = builder.toIr(count);
  phase::MapOp map =
      phase::createMap(builder, builder.locationForNewOp(), iterations, bound,
                       sums ? 0 : yielded.size(), body.take());
  size_t next = 0;
  return mapNumbers(row, [&](const Numeric &number) {
    std::optional<double> reach = number.reach;
    if (reach && sums)
      *reach *= double(bound);
    return integerChecks.withReach(
        Numeric::runTime(number.element, map.getResult(next++)), reach);
  });
}

Value Maps::stackRows(int64_t count, bool folds, Term row) {
  if (!folds && mode.inKernel && count > 1) {
    OpenBlock body(builder);
    Value each = asRow(row(body.addArgument(Element::I32)));
    return finishMap(body, each, Numeric::integer(count, Element::I32), count,
                     /*sums=*/false);
  }
  std::vector<Value> rows;
  for (int64_t i = 0; i < count; ++i) {
    Value each = row(Numeric::integer(i));
    rows.push_back(mode.inKernel ? tensorOps.readAll(each) : each);
    if (!rows.back() || !budget.spend(1))
      return {};
  }
  // One row may be larger than a stack can be.
  if (const auto *only = count == 1 ? rows[0].get<Numeric>() : nullptr) {
    Shape shape{1};
    shape.append(only->shape);
    return arrayOps.checkLargeArraySize(shape) ? arrayOps.reshape(*only, shape)
                                               : Value();
  }
  return arrayOps.collect(std::move(rows));
}

Value Maps::sumRows(int64_t count, Term row) {
  OpenBlock body(builder);
  Value each = asRow(row(body.addArgument(Element::I32)));
  return finishMap(body, each, Numeric::integer(count, Element::I32), count,
                   /*sums=*/true);
}

Value Maps::mapRows(const Value &array,
                    function_ref<Value(const Value &)> apply) {
  std::optional<int64_t> count = arrayOps.length(array);
  if (!count)
    return {};
  bool folds = array.isKnown() || array.aggregate(Aggregate::Kind::List);
  return stackRows(*count, folds,
                   [&](const Numeric &i) { return apply(rowAt(array, i)); });
}

Value Maps::rowAt(const Value &array, const Value &index) {
  SaveAndRestore noLapse(mode.mayPrint, false);
  return arrayOps.subscript(array, index);
}
