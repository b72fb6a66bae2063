// Comprehensions: phase.map where iterations are independent.

#include "Elaborate/ScanBuilder.h"

using namespace phasec;
using namespace phasec::frontend;

Value Elaborator::comprehend(const ast::Comprehension &node,
                             std::optional<BinaryOp> reduction) {
  std::optional<Cursor> cursor = openCursor(node.head);
  return cursor ? comprehend(node, *cursor, reduction) : Value();
}

Value Elaborator::comprehend(const ast::Comprehension &node, Cursor cursor,
                             std::optional<BinaryOp> reduction) {
  // Without an iteration, only a loop op can tell what a row would be.
  int64_t rows = reduction ? 0 : cursor.paddedRows;
  if (rows && !cursor.bound && mode.inKernel) {
    cursor.bound = rows;
    cursor.unrolling = Cursor::Unrolling::Never;
  }
  Value result;
  auto unrolled = [&] {
    result = unrollComprehension(node, cursor, reduction);
    return result.isKnown();
  };
  auto term = [&](const Numeric &index) {
    return elementAt(node, cursor, index);
  };
  elaborateLoop(cursor, unrolled, [&] {
    result = !reduction || reduction == BinaryOp::Add
                 ? emitMap(cursor, term, reduction.has_value())
                 : emitReduction(cursor, *reduction, term);
  });
  return rows > cursor.bound ? padRows(result, rows) : result;
}

Value Elaborator::padRows(const Value &array, int64_t rows) {
  if (!array.isData())
    return array;
  return mapNumbers(array, [&](const Numeric &member) -> Value {
    Numeric padding{member.element, member.shape};
    padding.shape[0] = rows - member.shape[0];
    return checkArraySize(padding.shape) ? concat({member, padding.zero()})
                                         : Value();
  });
}

std::optional<Value>
Elaborator::reduceUnpadded(const Value &callee,
                           const ast::Comprehension &node) {
  const auto *closure = callee.get<Closure>();
  if (!closure || closure->scope->module != &modules.front() ||
      isFirstEdition())
    return std::nullopt;
  StringRef name = closure->function->name.text;
  if (name != "mean" && name != "all")
    return std::nullopt;
  std::optional<Cursor> cursor = openCursor(node.head);
  if (!cursor)
    return Value();
  if (cursor->count.known && cursor->state.empty() && cursor->bound) {
    cursor->paddedRows = 0;
    return callWith(callee, comprehend(node, *cursor, std::nullopt));
  }
  // All rows have one size, so the mean of their means is that of all elements.
  auto term = [&](const Numeric &index) -> Value {
    Value row = callWith(callee, elementAt(node, *cursor, index));
    MaybeNumeric holds = name == "all" ? numeric(row) : std::nullopt;
    return Aggregate{Aggregate::Kind::Tuple,
                     {holds ? convert(*holds, Element::I32) : row,
                      Numeric::integer(1, Element::I32)}};
  };
  cursor->bound = std::max<int64_t>(cursor->bound, 1);
  Value sums = emitMap(*cursor, term, /*sums=*/true);
  Value total = member(sums, "0"), count = member(sums, "1");
  if (name == "all")
    return binary(BinaryOp::Equal, total, count);
  return binary(BinaryOp::Divide, total,
                binary(BinaryOp::Max, count, Numeric::real(1)));
}

Value Elaborator::elementAt(const ast::Comprehension &node,
                            const Cursor &cursor, const Numeric &index) {
  Value element;
  withElementBound(cursor, node.head.pattern, index,
                   [&] { element = evaluate(*node.element); });
  return element;
}

Value Elaborator::unrollComprehension(const ast::Comprehension &node,
                                      const Cursor &cursor,
                                      std::optional<BinaryOp> reduction) {
  if (!reduction && !checkArraySize(cursor.bound))
    return {};
  std::vector<Value> items;
  for (int64_t i = 0; i < cursor.bound; ++i) {
    Value item = elementAt(node, cursor, Numeric::integer(i));
    if (reduction && i)
      items[0] = accumulate(*reduction, items[0], item);
    else
      items.push_back(item);
    if (!items.back())
      return {};
  }
  if (!reduction)
    return collect(std::move(items));
  if (!items.empty())
    return items[0];
  if (reduction == BinaryOp::Min || reduction == BinaryOp::Max)
    return error(Diag::OutOfRange,
                 "there is no " + spelling(*reduction) + " of nothing");
  return Numeric::integer(reduction == BinaryOp::Multiply);
}

/// A generator's values depend on one another, so a scan stacks those.
Value Elaborator::emitMap(const Cursor &cursor, Term term, bool sums) {
  if (sums && !cursor.state.empty())
    return emitReduction(cursor, BinaryOp::Add, term);
  auto rowAt = [&](const Numeric &index) -> Value {
    Value element = term(index);
    // Whole tensors form a list, through which they stay tensors.
    const auto *view = element.get<TensorView>();
    if (element && (!element.isData() || (view && view->indices.empty())))
      return error(Diag::NotCompileTime,
                   "a run-time loop cannot collect " + describe(element));
    element = mapNumbers(readAll(element), [&](const Numeric &number) {
      MaybeNumeric typed = withType(number);
      return typed ? asOneOf(*typed, number) : Value();
    });
    for (const Numeric &number : numbersIn(element)) {
      Shape stacked{cursor.bound};
      stacked.append(number.shape);
      if (sums && number.element == Element::Bool)
        return mismatch("numbers to add", number);
      if (!sums && !checkArraySize(stacked))
        return {};
    }
    return element;
  };
  if (!cursor.state.empty()) {
    ScanBuilder scan(*this);
    for (Variable *variable : cursor.state)
      scan.carry(*variable);
    Value row = rowAt(scan.index());
    return scan.finish(cursor.count, cursor.bound, row);
  }

  OpenBlock body(*this);
  Value element = rowAt(body.addArgument(Element::I32));
  if (!element)
    return {};
  if (sums && !addsByMember(element)) {
    body.close();
    return emitReduction(cursor, BinaryOp::Add, term);
  }
  SmallVector<mlir::Value> yielded;
  for (const Numeric &number : numbersIn(element))
    yielded.push_back(toIr(number));
  create<phase::YieldOp>(yielded);
  body.close();
  mlir::Value count = toIr(cursor.count);
  phase::MapOp map =
      phase::createMap(builder, locationForNewOp(), count, cursor.bound,
                       sums ? 0 : yielded.size(), body.take());
  size_t next = 0;
  return mapNumbers(element, [&](const Numeric &number) {
    std::optional<double> reach = number.reach;
    if (reach && sums)
      *reach *= double(cursor.bound);
    return withReach(Numeric::runTime(number.element, map.getResult(next++)),
                     reach);
  });
}
