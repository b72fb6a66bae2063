// Comprehensions: phase.map where iterations are independent.

#include "Elaborate/Evaluate/Comprehensions.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Maps.h"
#include "Elaborate/Build/Reductions.h"
#include "Elaborate/Build/ScanBuilder.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Evaluate/Cursors.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Loops.h"

using namespace phasec;
using namespace phasec::frontend;

Value Comprehensions::comprehend(const ast::Comprehension &node,
                                 std::optional<BinaryOp> reduction) {
  std::optional<Cursor> cursor = cursors.openCursor(node.head);
  return cursor ? comprehend(node, *cursor, reduction) : Value();
}

Value Comprehensions::comprehend(const ast::Comprehension &node, Cursor cursor,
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
  loops.elaborateLoop(cursor, unrolled, [&] {
    result = !reduction || reduction == BinaryOp::Add
                 ? emitMap(cursor, term, reduction.has_value())
                 : reductions.emitReduction(cursor, *reduction, term);
  });
  return rows > cursor.bound ? padRows(result, rows) : result;
}

Value Comprehensions::padRows(const Value &array, int64_t rows) {
  if (!array.isData())
    return array;
  return mapNumbers(array, [&](const Numeric &member) -> Value {
    Numeric padding{member.element, member.shape};
    padding.shape[0] = rows - member.shape[0];
    return arrayOps.checkArraySize(padding.shape)
               ? arrayOps.concat({member, padding.zero()})
               : Value();
  });
}

std::optional<Value>
Comprehensions::reduceUnpadded(const Value &callee,
                               const ast::Comprehension &node) {
  const auto *closure = callee.get<Closure>();
  if (!closure || closure->scope->module != scopes.prelude || isFirstEdition())
    return std::nullopt;
  StringRef name = closure->function->name.text;
  if (name != "mean" && name != "all")
    return std::nullopt;
  std::optional<Cursor> cursor = cursors.openCursor(node.head);
  if (!cursor)
    return Value();
  if (cursor->count.known && cursor->state.empty() && cursor->bound) {
    cursor->paddedRows = 0;
    return inliner.callWith(callee, comprehend(node, *cursor, std::nullopt));
  }
  // All rows have one size, so the mean of their means is that of all elements.
  auto term = [&](const Numeric &index) -> Value {
    Value row = inliner.callWith(callee, elementAt(node, *cursor, index));
    MaybeNumeric holds = name == "all" ? converter.numeric(row) : std::nullopt;
    return Aggregate{Aggregate::Kind::Tuple,
                     {holds ? converter.convert(*holds, Element::I32) : row,
                      Numeric::integer(1, Element::I32)}};
  };
  cursor->bound = std::max<int64_t>(cursor->bound, 1);
  Value sums = emitMap(*cursor, term, /*sums=*/true);
  Value total = expressions.member(sums, "0"),
        count = expressions.member(sums, "1");
  if (name == "all")
    return arithmetic.binary(BinaryOp::Equal, total, count);
  return arithmetic.binary(
      BinaryOp::Divide, total,
      arithmetic.binary(BinaryOp::Max, count, Numeric::real(1)));
}

Value Comprehensions::elementAt(const ast::Comprehension &node,
                                const Cursor &cursor, const Numeric &index) {
  Value element;
  loops.withElementBound(cursor, node.head.pattern, index, [&] {
    element = expressions.evaluate(*node.element);
  });
  return element;
}

Value Comprehensions::unrollComprehension(const ast::Comprehension &node,
                                          const Cursor &cursor,
                                          std::optional<BinaryOp> reduction) {
  if (!reduction && !arrayOps.checkArraySize(cursor.bound))
    return {};
  std::vector<Value> items;
  for (int64_t i = 0; i < cursor.bound; ++i) {
    Value item = elementAt(node, cursor, Numeric::integer(i));
    if (reduction && i)
      items[0] = reductions.accumulate(*reduction, items[0], item);
    else
      items.push_back(item);
    if (!items.back())
      return {};
  }
  if (!reduction)
    return arrayOps.collect(std::move(items));
  if (!items.empty())
    return items[0];
  if (reduction == BinaryOp::Min || reduction == BinaryOp::Max)
    return reporter.error(Diag::OutOfRange, "there is no " +
                                                spelling(*reduction) +
                                                " of nothing");
  return Numeric::integer(reduction == BinaryOp::Multiply);
}

/// A generator's values depend on one another, so a scan stacks those.
Value Comprehensions::emitMap(const Cursor &cursor, Term term, bool sums) {
  if (sums && !cursor.state.empty())
    return reductions.emitReduction(cursor, BinaryOp::Add, term);
  if (!cursor.state.empty()) {
    ScanBuilder scan(scans);
    for (Variable *variable : cursor.state)
      scan.carry(*variable);
    Value rows =
        mapNumbers(maps.asRow(term(scan.index())), [&](const Numeric &row) {
          Shape stacked{cursor.bound};
          stacked.append(row.shape);
          return arrayOps.checkArraySize(stacked) ? row : Value();
        });
    return scan.finish(cursor.count, cursor.bound, rows);
  }

  OpenBlock body(builder);
  Value row = maps.asRow(term(body.addArgument(Element::I32)));
  if (sums && !reductions.addsByMember(row)) {
    body.close();
    return reductions.emitReduction(cursor, BinaryOp::Add, term);
  }
  return maps.finishMap(body, row, cursor.count, cursor.bound, sums);
}
